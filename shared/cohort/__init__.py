"""Files and rows to a checked Cohort."""
