"""The tables and queries behind the nightly report."""
