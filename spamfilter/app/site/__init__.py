"""What the accounts of a site share: one model of their labels, and the operator's rules."""
