import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import parqour
from parqour.cli.check import print_checked
from parqour.cli.options import (
    Actions,
    Changes,
    Json,
    Layouts,
    WorldName,
    layout_range,
    open_world,
    with_setting_flags,
)
from parqour.cli.printing import err, say
from parqour.cli.printing import out as stdout
from parqour.cli.summary import train_and_tell

Pictures = Annotated[bool, typer.Option(help="Draw the pictures and the report at the end.")]


@with_setting_flags
def command(
    name: WorldName,
    more: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MORE]...", help="More courses, for one DQN to train on them all."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new run folder. By default, one under runs/.")
    ] = None,
    layouts: Layouts = None,
    changes: Changes = None,
    actions: Actions = None,
    pictures: Pictures = True,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Train an agent, grade it and write a run folder. Defaults depend on the world."""
    from parqour.agents.registry import choose_settings, trained_beside, what_it_sees
    from parqour.solver.check import check
    from parqour.worlds.registry import kind_of

    world = open_world(name, changes, actions)
    others = [open_world(one, changes, actions) for one in more or ()]
    settings |= {"layouts": layout_range(layouts), **trained_beside(others)}
    chosen = choose_settings(kind := kind_of(world), settings)
    if settings["agent"] is None and not as_json:
        say(f"The learner is {chosen.agent}, which sees {what_it_sees(kind, chosen)}.")
    checked = check(world, chosen.layout, chosen, layouts=3)
    print_checked(checked, err if as_json else stdout)
    typed = [word for change in changes or () for word in ("--set", change)]
    train_and_tell(
        lambda monitor: parqour.train(
            world, out=out, pictures=pictures, monitors=[monitor], **settings
        ),
        as_json,
        shlex.join([name, *typed, *(["--actions", actions] if actions else [])]),
        checked,
    )
