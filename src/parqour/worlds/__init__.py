"""Each kind of world in a folder of its own, and the interfaces that they all fill."""
