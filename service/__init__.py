"""HTTP and the command line: parse, delegate, respond."""
