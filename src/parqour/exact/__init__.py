"""Solving a table, and valuing a policy on it. No learner can import this."""
