"""Section generators, and the numbered layouts made from them."""

GRADING = range(1_000_000)  # Never trained on, unless the user names one.
DEFAULT_GRADING = range(1_000)
VALIDATION = range(GRADING.stop, 1_010_000)  # For validating policies and tuning defaults.
TRAINING = range(VALIDATION.stop, 2**53)


def training_layouts(layout: int | None, count: int | None) -> range:
    """Return the one `layout` that the user named, or else `count` of TRAINING, or all."""
    return TRAINING[:count] if layout is None else range(layout, layout + 1)
