"""A stand-in for `MalmoPython` that runs scripts unchanged, and a driver that uses either."""
