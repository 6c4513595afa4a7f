"""Errors, notices, limits and the stored form of values."""
