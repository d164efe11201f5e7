"""The rules of a course: its arrays, the compiled step, and what a runner observes."""
