"""Plots, videos, the report and the play window."""
