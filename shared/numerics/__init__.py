"""Splines and linear algebra that several methods use."""
