"""What the service and the workers share, and the methods as a library."""
