"""MS² norms, adjusted for body size."""
