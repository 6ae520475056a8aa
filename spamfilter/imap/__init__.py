"""The IMAP door: an account's mailboxes, their sync, and the watcher that repeats it."""
