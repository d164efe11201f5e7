"""An observation of a whole course, laid out for a model that looks at a few cells at a time."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Ints
from parqour._util.compiled import compiled, inlined
from parqour.agents.planner.objective import Objective
from parqour.worlds.course.rules import block_planes
from parqour.worlds.course.rules.block_planes import Planes
from parqour.worlds.course.rules.state import AIR, GLASS, NONE

Bytes: TypeAlias = NDArray[np.uint8]
# A state is these five numbers. Its phase counts from the moment of the observation.
STAGE, Y, Z, X, PHASE = range(5)

# A column's features are relative to the runner's feet, so that what is learned at one height
# holds at all. They are the blocks at these levels; at the first MOTIONS of them, which way the
# block is going and came; the first block below, its depth and its motion; and the lowest block.
HEIGHTS, MOTIONS = (-1, 0, 1, 2, -2, 3, -3, 4), 4
FEATURES = len(HEIGHTS) + 2 * MOTIONS + 4
BOTTOMLESS = 255
OUTSIDE = 0  # The kind of column that surrounds a scene.


class Scene(NamedTuple):
    columns: Ints  # uint16 [phases, rows, columns]: the kind of column in each cell
    features: Bytes  # [kinds of column, level of the feet, FEATURES]
    zones: Bytes  # [rows, columns]: which checkpoints a runner passes there
    respawns: Ints  # [stages, 3]: the y, z and x that a fall leads to, or NONE
    phase: int = 0  # The movers' own, which is 0 at the start of an episode.


def read_scene(observation: Bytes, planes: Planes, objective: Objective) -> Scene:
    """Read an observation that has `view.blocks`, and the movers' whole period."""
    size = observation.shape[1:]
    still = observation[block_planes.LEVELS : planes.movers]
    movers = observation[planes.movers : planes.phase]
    movers = movers.reshape(planes.steps, planes.mover_levels, 2, *size)
    zones, respawn = observation[block_planes.ZONE], observation[block_planes.RESPAWN]
    places = np.full((len(objective.zones) + 1, 3), NONE)  # For each checkpoint, then the start.
    for cell in np.flatnonzero(respawn != 0):
        z, x = divmod(cell, size[1])
        places[objective.zones.searchsorted(zones[z, x], side="right") - 1] = respawn[z, x], z, x
    for checkpoint, previous in enumerate(objective.previous):
        if places[checkpoint, 0] == NONE:
            places[checkpoint] = places[previous]
    phase = read_phase(observation, planes)
    return Scene(*_describe(still, movers), zones, places[objective.latest], phase)


def read_phase(observation: Bytes, planes: Planes) -> int:
    return int.from_bytes(observation[planes.phase :, 0, 0].tobytes(), "little")


def read_state(observation: Bytes) -> tuple[int, int, int, int, int]:
    feet = observation[block_planes.FEET]
    z, x = divmod(int(feet.argmax()), feet.shape[1])
    return int(observation[block_planes.STAGE, z, x]), int(feet[z, x]), z, x, 0


def start_of(scene: Scene) -> tuple[int, ...]:
    """Return the state that an episode starts in. It holds NONE if that is not in view."""
    return 0, *scene.respawns[0].tolist(), -scene.phase % len(scene.columns)


def state_sizes(scene: Scene) -> tuple[int, int, int, int, int]:
    """Return how many values each of a state's numbers can have."""
    phases, rows, columns = scene.columns.shape
    return len(scene.respawns), scene.features.shape[1], rows, columns, phases


def with_margin(scene: Scene, margin: int) -> Ints:
    """Return its columns with `margin` cells of OUTSIDE all round, and phase 0 again at the end."""
    phases, rows, columns = scene.columns.shape
    framed = np.full((phases + 1, rows + 2 * margin, columns + 2 * margin), OUTSIDE, np.uint16)
    framed[:-1, margin : margin + rows, margin : margin + columns] = scene.columns
    framed[-1] = framed[0]
    return framed


@compiled
def _describe(still: Bytes, movers: Bytes) -> tuple[Ints, Bytes]:
    """Number the distinct columns, and give their features.

    `still` is [levels, rows, columns], and `movers` is [phases, levels, 2, rows, columns].
    """
    levels, rows, width = still.shape
    columns = np.empty((len(movers), rows, width), np.uint16)
    seen, places = [-1], [(0, 0, 0)]  # Each kind's hash, and where it was first found.
    hashes = np.empty(width, np.int64)
    kind = OUTSIDE
    for phase, z in np.ndindex(len(movers), rows):
        hashes[:] = 0
        for y in range(levels):
            _mix(hashes, still[y, z])
        for y in range(movers.shape[1]):
            _mix(hashes, movers[phase, y, 0, z])
            _mix(hashes, movers[phase, y, 1, z])
        for x in range(width):
            if seen[kind] != hashes[x]:
                kind = 0
                while kind < len(seen) and seen[kind] != hashes[x]:
                    kind += 1
                if kind == len(seen):
                    seen.append(hashes[x])
                    places.append((phase, z, x))
            columns[phase, z, x] = kind

    features = np.zeros((len(seen), levels + 1, FEATURES), np.uint8)
    features[OUTSIDE, :, : len(HEIGHTS)] = GLASS
    for kind in range(1, len(seen)):
        phase, z, x = places[kind]
        blocks, motions = still[:, z, x].copy(), np.zeros(levels, np.uint8)
        for y in range(movers.shape[1]):
            if movers[phase, y, 0, z, x] != AIR:
                blocks[y], motions[y] = movers[phase, y, 0, z, x], movers[phase, y, 1, z, x]
        for feet in range(levels + 1):
            _measure(blocks, motions, feet, features[kind, feet])
    return columns, features


@inlined
def _mix(hashes: Ints, values: Bytes) -> None:
    for index in range(len(hashes)):
        hashes[index] = hashes[index] * 0x100000001B3 + values[index]


@inlined
def _measure(blocks: Bytes, motions: Bytes, feet: int, out: Bytes) -> None:
    for index in range(len(HEIGHTS)):
        y = feet + HEIGHTS[index]
        if 0 <= y < len(blocks):
            out[index] = blocks[y]
            if index < MOTIONS:
                out[len(HEIGHTS) + 2 * index] = motions[y] & 15
                out[len(HEIGHTS) + 2 * index + 1] = motions[y] >> 4
    ground = feet - 1
    while ground >= 0 and blocks[ground] == AIR:
        ground -= 1
    out[-3], out[-1] = BOTTOMLESS, blocks[0]
    if ground >= 0:
        out[-4], out[-3], out[-2] = blocks[ground], feet - ground, motions[ground] & 15
