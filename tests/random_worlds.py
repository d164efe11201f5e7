"""Seeded random worlds for property tests."""

import numpy as np
from helpers import grid

import parqour
from parqour import InputError
from parqour.worlds.catalog import from_keys

SECTIONS = [
    {"type": "poles", "length": 4, "density": 0.3},
    {"type": "river", "length": 5},
    {"type": "doors", "length": 4},
    {"type": "puddles", "length": 4},
    {"type": "hurdles", "length": 4, "density": 0.6, "poles": 0.2},
    {"type": "gaps", "length": 3, "density": 0.6, "over": "lava"},
    {"type": "stepping-stones", "length": 4},
    {"type": "stairs", "length": 5},
    {"type": "sliding-bridges", "length": 6, "bridges": 1, "travel": 4, "over": "gap"},
    {"type": "sliding-walls", "length": 4, "walls": 1, "wall_width": 3, "travel": 4},
    {"type": "spinners", "length": 7, "radius": 2, "height": 1},
    {"type": "spinners", "length": 5, "radius": 1, "arms": 3},
    {"type": "vanishing-tiles", "length": 4, "period": 4},
]
ACTIONS = ["south", "west", "east", "north", "jump", "leap", "dash", "wait"]

EVERY_WAY = ["wait"] + [
    f"{kind}{way}"
    for kind in ("", "jump-", "leap-", "dash-")
    for way in ("north", "south", "west", "east")
]


def random_course(random):
    sections = [
        dict(SECTIONS[n], checkpoint=[None, 20][random.integers(2)])
        for n in random.integers(len(SECTIONS), size=3)
    ]
    view = {key: int(random.integers(1, 12)) for key in ("ahead", "behind", "side")}
    return from_keys(
        {
            "width": int(random.integers(7, 11)),
            "actions": ACTIONS,
            "section": sections,
            "view": view,
        }
    )


def random_playground(random):
    """A jumble of every part, on several levels, with checkpoints on all sides of the start."""
    legend = {
        "I": ["floor", "sheet-ice"],
        "P": ["floor", "step", "bounce-pad"],
        "R": ["sheet-ice", "air", "air", "stone"],
        "F": ["sheet-ice", "fire"],
        "T": ["trampoline"],
    }
    blocks = {
        "fire": {"solid": False, "reward": -3},
        "trampoline": {"bounce": 2, "reward": -0.5, "belt": "north"},
    }
    movers = {
        "U": {"block": "lift", "over": "_", "level": 0, "path": "up*2 down*2"},
        "D": {"block": "stone", "level": 3, "path": "down*2 wait up*2 wait"},
        "W": {"over": "i", "height": 2, "path": "north south"},
        "M": {"block": "belt-east", "over": "p", "level": 0, "path": "north up down south"},
    }
    cells = random.choice(list("........iiiiipp<>^v#h~_IPRFT"), (12, 8))
    cells[[2, 6, 9], :] = "."
    cells[6, 3], cells[-1, -1], cells[0, 0] = "S", "G", "L"
    for mark, row in zip("12UDWM", (5, 7, 4, 4, 4, 4), strict=True):
        cells[row, "UDWM12".index(mark) * 2 % 7] = mark
    maps = [cells[:3], cells[3:7], cells[7:10], cells[10:]]
    sections = [{"type": "drawn", "map": [*map("".join, m)], "checkpoint": 20} for m in maps]
    sections[1]["movers"] = movers
    keys = {"legend": legend, "blocks": blocks, "checkpoint_cells": {"1": 7, "2": 9}}
    try:
        return from_keys({"section": sections, "actions": EVERY_WAY, **keys})
    except InputError:
        return random_playground(random)


def random_grid(random):
    rows, columns = random.integers(1, 7, 2).tolist()
    cells = random.choice(list("......#GX+CAa"), (rows, columns))
    legend = {"+": {"reward": -0.25}, "C": {"reward": -5, "sends_to": "a"}, "a": {}}
    legend["A"] = {"leaves_to": "a", "leaving_reward": -2}
    try:
        return grid(
            "/".join(map("".join, cells)),
            legend=legend,
            gamma=random.choice([1, 1, 0.9, 0.5]),
            slip=random.choice([0, 0, 0.3, 1]),
            edges=random.choice(["walls", "torus", "rows"]),
            moves=random.choice(["compass", "compass", "king-or-stay"]),
            wind=random.integers(-1, 2, columns * (random.random() < 0.2)).tolist(),
            floor_reward=random.choice([-1, 0]),
            max_steps=30,
        )
    except InputError:
        return random_grid(random)


def random_listed(random):
    def action():
        way = {"to": str(random.integers(4))} if random.random() < 0.7 else {"ends": "goal"}
        return way | {"reward": int(random.integers(-4, 3)), "noise": int(random.random() < 0.2)}

    states = {str(s): {str(a): action() for a in range(random.integers(1, 4))} for s in range(4)}
    return from_keys({"states": states, "gamma": 0.9})


def random_field(random, slip):
    """A grid with free floor, whose goal can be reached and is worth no less than staying put."""
    cells = random.choice(list("........#X-"), random.integers(3, 7, 2))
    cells[0, 0], cells[-1, -1] = "S", "G"
    goal = random.choice([1, 100] if slip else [0, 1, 2])
    legend = {
        "G": {"reward": goal},
        "X": {"reward": random.choice([0, -goal])},
        "-": {"reward": -1},
    }
    world = grid("/".join(map("".join, cells)), legend=legend, floor_reward=0, slip=slip)
    finishing = parqour.solve(parqour.load(world, {"legend.G.reward": goal + 0.01})).optimum
    return world if finishing > (0.2 * goal if slip else 0) else random_field(random, slip)


def random_track(random):
    """A narrow course with a few of the parts that move a runner, and rewards of any size."""

    def pick(*options):
        return options[random.integers(len(options))]

    def mover():
        way = pick(
            "south*2 north*2", "south north", "north*3 south*3", "up down", "south east north west"
        )
        block = pick("pole", "pole", "stone", "lift", "belt-south", "finish", "sheet-ice", "soft")
        keys = {"block": block, "level": pick(0, 0, 1, 1, 2), "height": pick(1, 1, 2), "path": way}
        return keys | {"over": "_" if keys["level"] == 0 else ".", "lead": "random"}

    cells = random.choice(list("..........#h~_"), (18, 4))
    for mark in random.choice(list("vv^ipGLAABBT1"), random.integers(5)):
        first = random.integers(4, 15)
        cells[first : first + pick(1, 1, 3) ** (mark in "vi"), random.integers(4)] = mark
    cells[[0, 2, -1]] = "."
    cut, movers = pick(3, 3, 15), {"A": mover(), "B": mover()}
    maps = [[*map("".join, part)] for part in np.split(cells, [cut])]
    sections = [
        {"type": "drawn", "map": rows, "movers": {m: movers[m] for m in movers if m in str(rows)}}
        for rows in maps
    ]
    sections[0]["checkpoint"] = pick(None, 20, -3)
    actions = ["south", "west", "east", *random.choice(EVERY_WAY, 3), pick("wait", "leap", "dash")]
    keys = {
        "actions": [*dict.fromkeys(actions)],
        "action": {actions[-1]: {"reward": pick(0, 0, -2, 0.5)}},
        "command_reward": pick(-1, -1, -1, -0.25, 0),
        "fall_reward": pick(-10, -1, 0),
        "max_steps": pick(200, 200, 200, 12),
        "legend": {"T": ["floor", "step", "step"]},
        "blocks": {
            "soft": {"reward": 0},
            "pole": {"reward": pick(-1, -10, 0)},
            "finish": {"reward": pick(100, 2)},
            "lava": {"reward": pick(-50, 0)},
        },
        "checkpoint_cells": {"1": 4} if "1" in cells else {},
    }
    try:
        return from_keys({"section": sections, **keys})
    except InputError:
        return random_track(random)
