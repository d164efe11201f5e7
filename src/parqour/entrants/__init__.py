"""Whatever a user hands over as an agent: a run, a table, a function or another library's model."""
