"""Growth models: a mean curve plus a covariance."""
