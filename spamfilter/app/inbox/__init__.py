"""What the inbox shows and takes in: its lists, uploads and the sample mailbox."""
