from pathlib import Path
from typing import Annotated

import typer

import parqour
from parqour.cli.options import Changes, Imports, Json, open_world, two_numbers
from parqour.cli.printing import emit, say
from parqour.cli.summary import print_grade
from parqour.errors import InputError, blame


def command(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run folder, or a Q-table saved as .npy.")
    ],
    name: Annotated[
        str | None, typer.Option("--world", metavar="WORLD", help="Grade on this world instead.")
    ] = None,
    layouts: Annotated[
        str | None, typer.Option(metavar="A:B", help="Grade on layouts A to B - 1.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Draw a grid's Q-values here, with wrong cells marked.")
    ] = None,
    changes: Changes = None,
    _modules: Imports = None,
    as_json: Json = False,
) -> None:
    """Grade a stored policy against the exact optimum."""
    import numpy as np

    from parqour.agents.policy import TrainedPolicy
    from parqour.evaluation.grading import grade_trained
    from parqour.evaluation.q_tables import read_q_table
    from parqour.kinds import kind_of
    from parqour.worlds.grid import Grid

    numbers = None if layouts is None else range(*two_numbers(layouts, ":", "--layouts", "0:100"))
    if run.is_file() or run.suffix.lower() == ".npy":
        if name is None:
            raise InputError(f"{run}: say which world this Q-table is for, with --world.")
        world, q = open_world(name, changes), read_q_table(run)
        moved: object = q
        with blame(run):
            grade = parqour.grade(world, q, layouts=numbers)
    else:
        stored = parqour.load_run(run)
        world, agent = open_world(name or stored.world, changes), stored.agent()
        with blame(run):
            grade = grade_trained(
                agent, stored.settings, world if name or changes else None, numbers
            )
            _, moved = agent.moved_to(world) if out else (None, None)
    if out is not None:
        from parqour.views.q_map import write_q_map

        if not isinstance(world, Grid):
            raise InputError("--out draws a grid. For any other world, use `parqour report`.")
        q = moved.q_table() if isinstance(moved, TrainedPolicy) else np.asarray(moved)
        write_q_map(world, q, grade, out)
    if as_json:
        emit(grade.model_dump())
        return
    print_grade(grade, world)
    kind = kind_of(world)
    if grade.wrong and kind.generated:
        say(f"The worst layouts: {', '.join(map(str, grade.wrong[:10]))}.")
    elif grade.wrong and grade.starts > 1 and not kind.has_layouts:
        say(f"Not optimal from, worst first: {kind.labels().list(grade.wrong, 40)}.")
    for note in grade.notes:
        say(note, "yellow")
