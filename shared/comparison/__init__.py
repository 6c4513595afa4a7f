"""Holdout comparison of growth models."""
