"""Alembic migrations, each named for its four-digit revision. Never edit a released one."""
