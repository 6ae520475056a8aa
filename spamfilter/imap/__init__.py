"""The IMAP door: the commands of a sync, and the watcher that repeats it."""
