"""A course as a mission."""
