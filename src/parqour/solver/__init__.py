"""The exact optimum, a policy's exact value, and faults in rewards. No learner can import this."""
