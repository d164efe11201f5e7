"""How settings change as training goes on. They count steps, never seconds."""


def exponential_schedule(start: float, end: float, decay: float, count: int) -> float:
    """Return max(end, start * decay^count), or `start` if that is already below `end`."""
    return max(min(end, start), start * decay**count)


def linear_schedule(start: float, end: float, share: float) -> float:
    """Return start + (end - start) * min(share, 1)."""
    return start + (end - start) * min(share, 1.0)
