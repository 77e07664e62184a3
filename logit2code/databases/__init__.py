"""A user's database, opened for reading only."""
