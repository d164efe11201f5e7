"""What can be said of a world with no agent in it: its optimum, and faults in its rewards."""
