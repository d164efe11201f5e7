"""Playing a trained policy through the MalmoPython API, by its observations and commands alone."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parqour.errors import InputError
from parqour.malmo import malmo_python
from parqour.malmo.scripts import standing_in
from parqour.runs.run import Run
from parqour.worlds.course.episodes import RunnerPolicy
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.observe import describe_crossed, describe_palette
from parqour.worlds.course.rules.state import NONE
from parqour.worlds.course.schema import Course
from parqour.worlds.mission.exporting import course as export
from parqour.worlds.mission.mdp.building import mission_mdp
from parqour.worlds.mission.reading.document import Node, add, parse, serialise
from parqour.worlds.mission.schema import Mission
from parqour.worlds.schema import World

# An observation's keys -> the commands to send.
Pilot: TypeAlias = Callable[[dict[str, Any]], list[str]]
PATIENCE = 120  # Seconds that Malmo may stay silent.


class DriveResult(NamedTuple):
    reward: float
    steps: int
    # The field names are the keys of `drive --json`.
    ending: str  # The quit code, or "stopped" if the steps ran out first.
    stand_in: bool
    omissions: tuple[str, ...] = ()  # What of a course Malmo cannot express.


@contextmanager
def _malmo(stand_in: bool, seed: int) -> Iterator[Any]:
    for name in () if stand_in else ("MalmoPython", "malmo.MalmoPython"):
        try:
            real = import_module(name)
        except ImportError:
            continue
        yield real
        return
    with standing_in(seed):
        yield malmo_python


def drive(
    run: Run, world: World | None = None, layout: int | None = None, stand_in: bool = False
) -> DriveResult:
    """Use a real Malmo if one is installed, unless `stand_in` says not to."""
    kind, policy = run.agent().moved_to(world, layout)
    scene, ticks, omissions = kind.world, 0, list[str]()
    if isinstance(kind, CourseKind) and (scene := kind.world).observation == "planes":
        if kind.factory.rules.changing:
            raise InputError(
                f"{scene.name}: its cells change or are hidden, which Malmo cannot express."
            )
        layout = (run.settings.layout or 0) if layout is None else layout
        exported = export.export(scene, layout)
        xml, ticks, omissions = exported.xml, export.TICKS_PER_STEP, exported.omissions
        pilot = _course_pilot(
            scene, layout, exported, kind.play.runner_policy(policy, layout), callable(policy)
        )
    elif isinstance(scene, Mission) and kind.has_mdp:
        kind.layouts.check(layout)
        xml = _with_stats(scene)
        pilot = _mission_pilot(scene, kind.play.actions_of(policy))
    else:
        raise InputError(
            f"{run.path}: Malmo can play only a mission that is seen as states, or a course that "
            "is seen as planes."
        )
    with _malmo(stand_in, 0) as malmo:
        return DriveResult(
            *_play(malmo, xml, pilot, ticks, kind.time_limit),
            stand_in=malmo is malmo_python,
            omissions=tuple(omissions),
        )


def _play(
    malmo: Any, xml: str, pilot: Pilot, ticks_per_step: int, limit: int
) -> tuple[float, int, str]:
    """Act when the last action has been seen to land, and on the beat if the course has one."""
    host = malmo.AgentHost()
    try:
        host.startMission(malmo.MissionSpec(xml, True), malmo.MissionRecordSpec())
    except RuntimeError as error:
        raise InputError(
            f"Malmo would not start the mission: {error}. Start Minecraft, or pass --stand-in."
        ) from None
    reward, steps, due, height, heard = 0.0, 0, 0, None, time.time()
    # The stand-in has no lag. A real Malmo's position comes from its server, a little late.
    lag = 1 if malmo is malmo_python else 4
    while time.time() < heard + PATIENCE:
        state = host.getWorldState()
        reward += sum(one.getValue() for one in state.rewards if one.hasValueOnDimension(0))
        if state.has_mission_begun and not state.is_mission_running:
            status = [
                Node(parse(one.text)).find("HumanReadableStatus")
                for one in state.mission_control_messages
            ]
            return reward, steps, next((node.text for node in reversed(status) if node), "")
        seen = json.loads(state.observations[-1].text) if state.observations else {}
        if "TimeAlive" not in seen:
            time.sleep(0.005 * (malmo is not malmo_python))
            continue
        heard, landed, height = (
            time.time(),
            seen["YPos"] % 1 == 0 or seen["YPos"] == height,
            seen["YPos"],
        )
        if landed and seen["TimeAlive"] >= due:
            if steps == limit:
                return reward, steps, "stopped"
            for command in pilot(seen):
                host.sendCommand(command)
            steps += 1
            now = seen["TimeAlive"]
            due = (now // ticks_per_step + 1) * ticks_per_step if ticks_per_step else now + lag
    raise InputError(f"Malmo sent no observation for {PATIENCE} seconds. Is Minecraft running?")


def _course_pilot(
    course: Course, layout: int, exported: export.Export, runner_policy: RunnerPolicy, looks: bool
) -> Pilot:
    """Rebuild the engine's state from each observation, and the movers from the mission's text."""
    batch = Batch.of(Factory(course), [layout])
    (length, width), view, runner = batch.layouts.ground.shape[1:], course.view, batch.seats[0]
    if looks:
        drawn = batch.rules.palette[batch.layouts.ground[0]]
        blueprints = batch.factory.draw([layout])
        blueprints.pieces["x"][0, ~exported.animated] = -width - 10_000  # Off the course.
        batch.load(np.arange(1), blueprints)
        # A grid shows a mover in place of what is under it, so only there is the ground known.
        crossed = batch.layouts.first_visit[0] != NONE
        known = drawn * crossed[..., None]
        batch.layouts.ground[0] = np.arange(length * width).reshape(length, width)
        batch.rules = batch.rules._replace(palette=known.reshape(length * width, -1))
        margins = 0 if view.whole else ((view.behind, view.ahead), (view.side, view.side))
        framed = np.pad(batch.layouts.ground[0], margins, constant_values=length * width)
        batch.views = batch.views._replace(framed=framed[None])
    batch.visits[:] = 0  # The first observation counts the start.

    def pilot(seen: dict[str, Any]) -> list[str]:
        x, feet, z = (math.floor(seen[f"{axis}Pos"]) for axis in "XYZ")
        x, feet, height = x + width // 2, feet - export.FLOOR, batch.rules.palette.shape[1]
        if not (0 <= x < width and 0 <= z < length and 0 <= feet <= height):
            return []
        runner["x"], runner["y"], runner["z"] = x, max(feet, 1), z
        batch.note_visits()
        stated = batch.rules.checkpoints
        runner["checkpoints"] = stated.passing[runner["checkpoints"], stated.zones[z, x]]["stage"]
        batch.phases[0] = seen["TimeAlive"] // export.TICKS_PER_STEP % batch.rules.period
        if looks:
            kinds = [
                exported.blocks.get(name.removeprefix("flowing_"), 0) for name in seen[export.GRID]
            ]
            size = batch.planes.shape[1:]
            lowest, north, west = (
                (0, 0, 0) if view.whole else (height + 1 - feet, z - view.behind, x - view.side)
            )
            levels = np.array(kinds).reshape(-1, *size)[lowest:][:height]
            for row, column in np.ndindex(size):
                cell = (north + row, west + column)
                if 0 <= cell[0] < length and 0 <= cell[1] < width and not crossed[cell]:
                    known[cell] = levels[:, row, column]
            batch.views = batch.views._replace(
                words=describe_palette(batch.rules), crossed=describe_crossed(batch.rules)
            )
        action = course.actions[np.ravel(runner_policy(batch, np.arange(1)))[0]]
        return [
            export.COMMANDS[command] for command in course.commands_of(action) if command != "wait"
        ]

    return pilot


def _mission_pilot(mission: Mission, policy: np.ndarray) -> Pilot:
    """Follow the MDP, which also knows what has been collected, while the position agrees."""
    mdp, positions, _ = mission_mdp(mission)
    state = 0

    def pilot(seen: dict[str, Any]) -> list[str]:
        nonlocal state
        here = (positions == [math.floor(seen[f"{axis}Pos"]) for axis in "XYZ"]).all(axis=1) & (
            mdp.choices > 0
        )
        state = state if here[state] else int(here.argmax())
        action, before = policy[state], state
        state = int(mdp.outcomes.next_state[mdp.outcomes.first[state * mdp.actions + action]])
        stays = (positions[before] == positions[state]).all()
        return [_absolute(command, seen, stays) for command in mission.actions[action].split(";")]

    return pilot


def _absolute(command: str, seen: dict[str, Any], stays: bool) -> str:
    """Malmo knows no relative teleport. One that a block stops goes to where the agent is."""
    verb, *words = command.split(" ")
    if "~" not in command or not verb.startswith("tp"):
        return command
    places = (
        seen[f"{axis}Pos"] + float(word[1:] or 0) * (not stays) if word.startswith("~") else word
        for axis, word in zip(verb[2:].upper() or "XYZ", words, strict=True)
    )
    return " ".join(map(str, (verb, *places)))


def _with_stats(mission: Mission) -> str:
    """Return its XML, with full stats to steer by and the seed that training used."""
    root = parse(mission.xml)
    if root.find(".//{*}ObservationFromFullStats") is None:
        add(root.find(".//{*}AgentHandlers"), "ObservationFromFullStats")
    for seed in root.iter("{*}Seed", "{*}MaterialSeed"):
        seed.text = (
            str(mission.seed) if (seed.text or "").strip().lower() == "random" else seed.text
        )
    for formulas in root.iter("{*}Parametric"):
        if formulas.get("seed", "random").lower() == "random":
            formulas.set("seed", str(mission.seed))
    return serialise(root)
