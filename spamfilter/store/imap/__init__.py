"""The tables and queries of IMAP mailboxes."""
