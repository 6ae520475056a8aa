"""The spamd door: the protocol of SpamAssassin's daemon."""
