"""LMS tables, z-scores and centiles."""
