"""How large a course may be."""

from parqour.errors import InputError

MAX_CELLS = 1_000_000
MAX_COLUMNS = 10_000
MAX_HEIGHT = 32
MAX_PIECES = 20_000
MAX_PERIOD = 840  # Every period from 1 to 8 fits into it.
MAX_KEYS = 1_000_000_000  # Cells x levels x checkpoints x period; see `rules.keys`.


def check_size(length: int, width: int) -> None:
    if length * width > MAX_CELLS:
        raise InputError(f"{length:,} rows of {width:,} are over the limit of {MAX_CELLS:,} cells.")


def check_pieces(pieces: int) -> None:
    if pieces > MAX_PIECES:
        raise InputError(f"its movers have over {MAX_PIECES:,} pieces, which is the limit.")
