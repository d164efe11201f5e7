"""The rules of chance and change on a flat course, stated plainly, and an expectimax over them.

A map has: . floor, # pole, _ gap, L lava, G finish, c coin, t tile that turns to lava, u tile that
turns to air, b door that breaks, D hidden and dealt from DEALT, H hidden and drawn from DRAWN.
"""

from functools import cache

from helpers import course

MOVES = {"south": (1, 0), "west": (0, -1), "east": (0, 1), "north": (-1, 0), "wait": (0, 0)}
DEALT, DRAWN = {".": 1, "#": 1, "_": 1}, {"c": 1, "t": 2, "b": 1}
BLOCKS = {
    "coin": {"reward": 6, "solid": False, "becomes": "air"},
    "hot": {"becomes": "lava"},
    "frail": {"becomes": "air"},
    "door": {"reward": -2, "becomes": "air"},
}
LEGEND = {"c": ["floor", "coin"], "t": ["hot"], "u": ["frail"], "b": ["floor", "door", "door"]}


def world_of(rows, actions, **keys):
    hidden = {"D": {"columns": DEALT, "deal": True}, "H": {"columns": DRAWN}}
    random = {mark: one | {"hidden": True} for mark, one in hidden.items() if mark in rows}
    return course(rows, random=random, actions=actions, blocks=BLOCKS, legend=LEGEND, **keys)


def outcomes(cells, hand, here, start, action):
    """Yield the chance, the reward, and the next (cells, hand, place) or None at an ending."""
    there = (here[0] + MOVES[action][0], here[1] + MOVES[action][1])
    cells = dict(cells)
    if there not in cells:
        yield 1, -2, (frozenset(cells.items()), hand, here)
        return
    if cells[there] in "DH":
        dealt = cells[there] == "D"
        odds = dict.fromkeys(hand, 1) if dealt else DRAWN
        for mark, weight in odds.items():
            shown = frozenset((cells | {there: mark}).items())
            left = hand.replace(mark, "") if dealt else hand
            for chance, reward, after in outcomes(shown, left, here, start, action):
                yield chance * weight / sum(odds.values()), reward, after
        return
    mark, reward = cells[there], -1
    if mark in "#b":
        cells[there], reward, there = mark.replace("b", "."), -2 if mark == "#" else -3, here
    elif there != here:
        cells[here] = {"t": "L", "u": "_"}.get(cells[here], cells[here])
        if mark in "GL":
            yield 1, 249 if mark == "G" else -101, None
            return
        if mark == "c":
            cells[there], reward = ".", 5
        if mark == "_":
            there, reward = start, -11
    yield 1, reward, (frozenset(cells.items()), hand, there)


def expectimax(rows, actions, stumble, steps):
    cells = {(z, x): mark for z, row in enumerate(rows.split("/")) for x, mark in enumerate(row)}
    (start,) = [place for place, mark in cells.items() if mark == "S"]

    @cache
    def value(state, left):
        if state is None or not left:
            return 0
        each = [
            sum(
                chance * (reward + value(after, left - 1))
                for chance, reward, after in outcomes(*state, start, action)
            )
            for action in actions
        ]
        return (1 - stumble) * max(each) + stumble * sum(each) / len(each)

    return value((frozenset(cells.items()), "".join(DEALT), start), steps)
