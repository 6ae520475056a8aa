"""From mail to scores and verdicts. Nothing here writes to the store."""
