"""Pictures and videos of a course."""
