"""Growth charts: LMSz for small samples, LMS for large ones."""
