"""The learners. They see experience and a world's stated rewards, never the solver's answers."""
