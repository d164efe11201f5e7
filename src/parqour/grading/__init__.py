"""How good a policy is, and where it goes wrong."""
