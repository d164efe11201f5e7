"""Numbers as people read them."""


def number(value: float | None) -> str:
    if value is None:
        return "-"
    if 10 <= abs(value) < 1e15:  # Beyond that, a float has no more digits to show.
        return f"{value:,.2f}".rstrip("0").rstrip(".")
    return f"{value + 0.0:.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def percent(share: float | None) -> str:
    """Never round to 100% or 0% what is not."""
    if share is None:
        return "-"
    if 0.9995 <= share < 1 - 1e-12 or 0 < share < 0.0005:
        return "over 99.9%" if share > 0.5 else "under 0.1%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def interval(bounds: tuple[float, float] | None, shares: bool = False) -> str:
    return " to ".join(map(percent if shares else number, bounds)) if bounds else "-"
