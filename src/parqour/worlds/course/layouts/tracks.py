"""The ways that movers go. A track says where a piece is at each step of its period."""

import re
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from parqour.errors import InputError, unknown
from parqour.worlds.course.blocks import COMPASS
from parqour.worlds.course.layouts.limits import MAX_PERIOD

# (east, south, up)
PATH_WORDS = {way: (*step, 0) for way, step in COMPASS.items()} | {
    "up": (0, 0, 1),
    "down": (0, 0, -1),
    "wait": (0, 0, 0),
    "gone": (0, 0, 0),
}


class Stop(NamedTuple):
    east: int
    south: int
    present: bool = True
    up: int = 0


Track: TypeAlias = tuple[Stop, ...]


def shuttle(travel: int, pace: int) -> Track:
    """Go `travel` cells east and back, taking `pace` steps over each cell."""
    there_and_back = [*range(travel), *range(travel, 0, -1)] or [0]
    return tuple(Stop(east, 0) for east in there_and_back for _ in range(pace))


def blink(period: int, away: int) -> Track:
    return tuple(Stop(0, 0, step < period - away) for step in range(period))


@lru_cache(256)
def ring(reach: int, period: int, clockwise: bool) -> Track:
    """Go once round the square `reach` cells from home, starting due north of it."""
    side = [(along, -reach) for along in range(-reach, reach)]
    cells = []
    for _ in range(4):
        cells += side
        side = [(-south, east) for east, south in side]
    turned = [cells[(reach + round(t * len(cells) / period)) % len(cells)] for t in range(period)]
    return tuple(Stop(east if clockwise else -east, south) for east, south in turned)


def read_path(path: str) -> Track:
    """Read a path such as "east*3 wait west*3": a word for each step, ending where it began."""
    stops = [Stop(0, 0)]
    for word, times in re.findall(r"([^\s,*]+)(?:\s*\*\s*(\d{1,9}))?", path.lower()):
        if word not in PATH_WORDS:
            raise InputError(unknown("word", word, PATH_WORDS))
        if len(stops) + int(times or 1) > MAX_PERIOD + 1:
            raise InputError(f"it has over {MAX_PERIOD} steps. Shorten it.")
        east, south, up = PATH_WORDS[word]
        for _ in range(int(times or 1)):
            at = stops[-1]
            stops.append(Stop(at.east + east, at.south + south, word != "gone", at.up + up))
    last = stops[-1]
    if len(stops) == 1:
        raise InputError('it is empty. List a word for each step, as in "east*3 west*3".')
    if last.east or last.south or last.up:
        away = f"{last.up} up from" if last.up else f"{last.east} east and {last.south} south of"
        raise InputError(
            f"it ends {away} where it began. A mover repeats its path, so bring it back."
        )
    return (last, *stops[1:-1])
