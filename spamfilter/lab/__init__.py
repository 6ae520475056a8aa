"""The Gaussian tab: any numeric table, and two explainers, on the same core as the mail filter."""
