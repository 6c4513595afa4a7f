"""One module per kind of job: its options, and how it splits, runs and combines."""
