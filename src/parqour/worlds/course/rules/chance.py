"""Chance in a step, and listing all that it can bring.

In play, a step draws from its layout's generator. If the layout has a `script`, the step follows
that instead, and `next_script` turns it like an odometer until every outcome has been seen once.

A `wild` script ignores what the cells are now. Each one that may change takes, in turn, every form
that it ever can, so the outcomes cover those of any episode.
"""

import numpy as np

from parqour._util.compiled import inlined, kernel
from parqour._util.rng import roll
from parqour.worlds.course.rules.state import DRAW, NONE, Layout

MOST_DRAWS = 256  # In one step that is listed.


def scripted(layout: Layout, wild: bool) -> Layout:
    """Return a layout with a ground of its own, on which steps list their outcomes."""
    script = np.zeros(1 + MOST_DRAWS, DRAW)
    script["wild"] = wild
    return layout._replace(ground=layout.ground.copy(), dealt=layout.dealt.copy(), script=script)


@kernel
def choose(layout: Layout, weights: np.ndarray, taken: np.ndarray) -> int:
    """Return a place in `weights`, with a chance in proportion to its weight less any `taken`."""
    script, total = layout.script, 0.0
    for place in range(len(weights)):
        total += _left(weights, taken, place)
    choice = _first_left(weights, taken, 0)
    if not len(script):
        rest = roll(layout.random) * total
        for place in range(len(weights)):
            if rest >= 0 and _left(weights, taken, place) > 0:
                choice, rest = place, rest - _left(weights, taken, place)
        return choice
    head = script[0]
    if head.made + 1 == len(script):
        head.overflowed = True
        return choice
    head.made += 1
    draw = script[head.made]
    if head.made <= head.replayed:
        choice = draw.choice
    draw.choice, draw.following = choice, _first_left(weights, taken, choice + 1)
    draw.chance, draw.kind = _left(weights, taken, choice) / total, NONE
    return choice


@inlined
def _left(weights: np.ndarray, taken: np.ndarray, place: int) -> float:
    return weights[place] - (taken[place] if len(taken) else 0)


@inlined
def _first_left(weights: np.ndarray, taken: np.ndarray, first: int) -> int:
    for place in range(first, len(weights)):
        if _left(weights, taken, place) > 0:
            return place
    return NONE


@inlined
def is_wild(layout: Layout) -> bool:
    return len(layout.script) > 0 and layout.script[0].wild


@inlined
def chance_of_script(layout: Layout) -> float:
    """Return the chance of the draws that the last step made."""
    chance = 1.0
    for number in range(1, layout.script[0].made + 1):
        chance *= layout.script[number].chance
    return chance


@inlined
def next_script(layout: Layout) -> bool:
    """Put back any wild cells, and go on to a step's next outcome. False once there are no more."""
    script, head = layout.script, layout.script[0]
    for number in range(1, head.made + 1):
        if script[number].kind != NONE:
            layout.ground[script[number].z, script[number].x] = script[number].kind
    last = head.made
    while last and script[last].following == NONE:
        last -= 1
    head.made, head.replayed = 0, last
    script[last].choice = script[last].following
    return last > 0
