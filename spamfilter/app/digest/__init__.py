"""The mail that tells an account's owner what was junked or unsure."""
