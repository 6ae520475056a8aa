"""IMAP mailboxes: adding and reaching one, and the rules for learning from it and moving mail."""
