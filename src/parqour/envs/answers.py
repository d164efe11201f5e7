"""What an agent's answers mean: actions, probabilities, logits or values."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from parqour._util.arrays import Bools, Floats
from parqour.errors import InputError

Returns: TypeAlias = Literal["actions", "probabilities", "logits", "values"]
SUM_WITHIN = 1e-3  # Of 1, for a row of probabilities. Half-precision floats are that coarse.
NEARLY = 0.1  # Rows that all sum to 1 within this may be probabilities that were typed carelessly.


def ambiguous(why: str, *choices: str) -> InputError:
    return InputError(f"the agent is ambiguous: {why}. Say which with {' or '.join(choices)}.")


def meaning_of(rows: Floats) -> Returns:
    """Return what `rows` [states, actions] are, or refuse if that is in doubt and matters."""
    if _sum_to(1, rows):
        return "probabilities"
    if (rows <= 0).all() and rows.any() and (abs(np.exp(rows).sum(axis=1) - 1) <= SUM_WITHIN).all():
        return "logits"
    filled = rows[rows.any(axis=1)]
    nearly = len(filled) > 2 and (filled >= 0).all() and (abs(filled.sum(1) - 1) <= NEARLY).all()
    if (nearly or _sum_to(100, filled)) and ((filled > 0).sum(axis=1) > 1).any():
        raise ambiguous(
            "its rows look like probabilities, but do not all sum to 1",
            'returns="probabilities"',
            'returns="values"',
        )
    return "values"


def _sum_to(total: int, rows: Floats) -> bool:
    """Rounding to d decimal places moves each entry by 10^-d / 2 at most."""
    if not ((rows >= 0) & (rows <= total * (1 + SUM_WITHIN))).all():
        return False
    units = (10.0**-places for places in (1, 2, 3))
    shares = rows / total
    unit = next((u for u in units if np.allclose(shares / u, np.rint(shares / u), 0, 1e-3)), 0)
    within = SUM_WITHIN + min(unit * rows.shape[1] / 2, 0.5)
    return bool((abs(shares.sum(axis=1) - 1) <= within).all())


def are_probabilities(rows: Floats) -> bool:
    return _sum_to(1, rows)


def chances_of(rows: Floats, returns: Returns, masks: Bools | None = None) -> Floats:
    """Return p = w / sum(w), [batch, actions], where w is each entry, or its exp for logits.

    Masked actions get none. A row with no weight at all shares it evenly.
    """
    permitted = np.ones(rows.shape, bool) if masks is None else masks
    if returns == "logits":
        logits = np.where(permitted, np.nan_to_num(rows), -np.inf)
        rows = np.exp(logits - logits.max(axis=1, keepdims=True))
    if (rows < 0).any() or not np.isfinite(rows).all():
        raise InputError("the agent gives a negative or infinite probability.")
    weights = rows * permitted
    weights = np.where(weights.any(axis=1, keepdims=True), weights, permitted)
    return weights / weights.sum(axis=1, keepdims=True)


def as_array(answer: Any) -> np.ndarray:
    answer = getattr(answer, "probs", answer)  # Of a distribution.
    return np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)


def deciding_part(parts: Sequence[Any], actions: int, returns: Returns | None) -> int | None:
    """Return which part of a tuple, such as (action, log_prob), decides one observation's action.

    It is None if the tuple is itself the answer, with a number for each action.
    """
    arrays = [as_array(None if isinstance(part, tuple | dict) else part) for part in parts]
    numeric = {place: one for place, one in enumerate(arrays) if one.dtype.kind in "biuf"}
    whole = [place for place, one in numeric.items() if one.size == 1 and one.dtype.kind != "f"]
    rows = [place for place, one in numeric.items() if one.size == actions > 1]
    is_row = [one.size for one in numeric.values()] == [1] * actions and len(parts) == actions
    if returns is not None:
        return (whole or [0])[0] if returns == "actions" else None if is_row else (rows or [0])[0]
    if is_row and whole != [0]:
        return None
    if whole and rows and rows[0] < whole[0]:
        raise ambiguous(
            "it returns both a row of numbers and a whole number",
            'returns="actions"',
            '"probabilities", "logits" or "values"',
        )
    return (whole or rows or [0])[0]
