"""A mission as it is played, tick by tick."""
