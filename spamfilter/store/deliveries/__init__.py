"""What was delivered: its records, its counts, and the digests that told of it."""
