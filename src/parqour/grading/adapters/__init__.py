"""From whatever a user hands over as an agent to a policy: a run, a table or a model."""
