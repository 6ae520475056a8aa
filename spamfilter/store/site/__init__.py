"""What belongs to the whole site, and to no account: its model and its rules."""
