"""From a mission's XML to data."""
