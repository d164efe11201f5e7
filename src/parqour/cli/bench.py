from typing import Annotated, Any

import typer

import parqour
from parqour.cli.options import AGENTS, Json, Layouts, layout_range, with_setting_flags
from parqour.cli.printing import emit, print_sheet, say
from parqour.cli.progress import bar


@with_setting_flags
def command(
    subject: Annotated[
        str | None,
        typer.Argument(
            metavar="[AGENT]", help=f"A learner to train, such as planner. Or: {AGENTS}"
        ),
    ] = None,
    train: Annotated[
        str | None,
        typer.Option(metavar="FILE.py:NAME", help="A function from a world to a trained agent."),
    ] = None,
    courses: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Only these courses of the suite.")
    ] = None,
    suite: Annotated[int, typer.Option(help="1, or 2 for courses with chance and secrets.")] = 1,
    layouts: Layouts = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Score an agent, or a way of training one, on a fixed suite of courses."""
    from parqour.reporting.tables import bench_sheet

    subject = subject or settings["agent"]
    del settings["agent"]
    with bar("Getting ready") as show:
        scores = parqour.bench(
            subject,
            train=train,
            suite=suite,
            courses=[name.strip() for name in courses.split(",")] if courses else None,
            layouts=layout_range(layouts),
            progress=lambda done, total: show(done / total, f"{done} of {total} courses"),
            **settings,
        )
    if as_json:
        emit({"suite": scores.suite, "version": suite, "agent": scores.agent, "rows": scores.rows})
    else:
        say(scores.agent, "bold")
        say()
        print_sheet(bench_sheet(scores))
    if all(score.error for score in scores.by_course.values()):
        raise typer.Exit(2)
