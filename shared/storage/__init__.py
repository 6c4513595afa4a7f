"""Job records in Redis; datasets, results and named references in Redis or S3."""
