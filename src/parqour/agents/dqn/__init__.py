"""The deep Q-network. PyTorch is imported by these modules alone."""
