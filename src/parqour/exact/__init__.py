"""Solving an MDP, and valuing a policy on it. No learner can import this."""
