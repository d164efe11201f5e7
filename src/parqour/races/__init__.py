"""Several runners on one course."""
