"""Plots, video files, the report, notebook displays and the play window."""
