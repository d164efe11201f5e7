"""Plots, films, the report and the play window."""
