"""The nightly job, its schedule and its report."""
