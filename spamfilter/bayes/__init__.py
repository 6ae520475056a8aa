"""Statistics in, log-odds out. Knows arrays; not mail, SQL or Flask."""
