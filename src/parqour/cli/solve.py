from pathlib import Path
from typing import Annotated

import typer

import parqour
from parqour.cli.options import Actions, Changes, Json, Layout, WorldName, open_world
from parqour.cli.printing import emit, say


def command(
    name: WorldName,
    gamma: Annotated[
        float | None, typer.Option(help="Solve at this discount, not the world's.")
    ] = None,
    layout: Layout = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "--export", help="Write V* and Q* to a .csv or .npz file."),
    ] = None,
    changes: Changes = None,
    actions: Actions = None,
    as_json: Json = False,
) -> None:
    """Find the exact optimum and a best route."""
    from parqour._util.formatting import counted
    from parqour.mdp.mdp import TooManyStatesError
    from parqour.mdp.terminations import GOAL
    from parqour.reporting import words
    from parqour.worlds.registry import kind_of

    world = open_world(name, changes, actions)
    try:
        solved = parqour.solve(world, layout=layout, gamma=gamma)
    except TooManyStatesError as error:
        if not as_json or out:
            raise
        emit(
            {
                "optimum": None,
                "states": None,
                "notes": [*kind_of(world).notes(), f"There is no exact optimum: {error}"],
            }
        )
        return
    if out is not None:
        solved.export(out)
    route = solved.route
    if as_json:
        figures = {"optimum": solved.optimum, "states": solved.states, "gamma": solved.gamma}
        bounds = {"optimum_bounds": solved.bounds} if solved.bounds else {}
        emit(figures | bounds | {"route": route, "notes": solved.notes})
        return
    starts = len(solved.mdp.starts)
    states = "too many states" if solved.mdp.relaxed else counted(solved.states, "state")
    where = solved.kind.layouts.label(layout, ", layout {}")
    say(f"{world.heading}{where}: {states}, gamma {solved.gamma:g}", "bold")
    mean = f", over max_steps ({solved.mdp.max_steps:,})" if solved.timed is not None else ""
    mean += f", the mean over {starts:,} starts" if starts > 1 else ""
    if solved.optimum is not None:
        say(f"Optimum: {solved.optimum:.10g}{mean}")
    for note in solved.notes:
        say(note, "yellow")
    if route:
        steps, tail = words.route(route), ""
        kind = (
            "A route"
            if solved.bounds
            else "Best route"
            if solved.mdp.deterministic
            else "One route that the best policy may take"
        )
        if not (steps.endswith("...") or solved.path.termination):
            tail = ", and time is up" if len(route) == solved.mdp.max_steps else ", and round again"
        start = solved.labels.name(solved.path.states[0])
        say(f"{kind} from {start}, {counted(len(route), 'step')}: {steps}{tail}")
        is_best = solved.mdp.deterministic and not solved.mdp.relaxed
        if solved.mdp.has_goal and is_best and solved.path.termination != GOAL:
            say("This route reaches no goal. `parqour check` can tell you why.", "yellow")
