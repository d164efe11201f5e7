"""Driving a learner, and writing its run folder as it goes."""
