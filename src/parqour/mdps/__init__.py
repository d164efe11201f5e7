"""Worlds as Markov decision processes: all that the solver and the tabular learners know."""
