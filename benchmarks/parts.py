"""Whether each part of a built-in course matters: the optimum with that part switched off."""

from statistics import median

import parqour
from parqour.worlds.course.layouts.factory import NoWayError

LAYOUTS = range(100)
BELTS = {f"blocks.belt-{way}.belt": False for way in ("north", "south", "west", "east")}
ICE, PADS = {"blocks.sheet-ice.slippery": False}, {"blocks.bounce-pad.bounce": 0}
LIFTS = {f"section.1.movers.{mark}.path": "wait" for mark in "JKUV"}
PARTS = {
    "belt-works": {"belts": BELTS, "pads": PADS},
    "frozen-maze": {"ice": ICE, "going north": {"actions": ["south", "west", "east"]}},
    "sky-tower": {"lifts": LIFTS, "pads": PADS, "belts": BELTS},
}


def same_blocks(one, other, layout):
    """A layout that was drawn again under either rule is no longer the same layout."""
    grounds = [parqour.solve(w, layout=layout).kind.factory.draw([layout]) for w in (one, other)]
    return (grounds[0].ground == grounds[1].ground).all()


for name, parts in PARTS.items():
    world = parqour.load(name)
    for part, changes in parts.items():
        try:
            without = parqour.load(world, changes)
        except NoWayError:
            print(f"{name} without {part}: it cannot be finished")
            continue
        changed = [
            parqour.solve(without, layout=n).optimum - parqour.solve(world, layout=n).optimum
            for n in LAYOUTS
            if same_blocks(world, without, n)
        ]
        print(
            f"{name} without {part}: the optimum changes on {sum(map(bool, changed))} of "
            f"{len(changed)} layouts, by a median of {median(map(abs, changed)):g}"
        )
