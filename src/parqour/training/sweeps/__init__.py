"""Comparing settings over many seeds."""
