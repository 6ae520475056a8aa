"""Rules, correspondents, and what stored mail claims of its senders."""
