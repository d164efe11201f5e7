"""How a step ends an episode."""

# How a step ends an episode, as compiled code stores it.
RUNNING, GOAL, FAIL = 0, 1, 2
TERMINATIONS = {None: RUNNING, "goal": GOAL, "fail": FAIL}
