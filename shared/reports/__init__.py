"""Tables, figures and HTML, made from a result."""
