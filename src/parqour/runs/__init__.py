"""Training, grading and the run folder."""
