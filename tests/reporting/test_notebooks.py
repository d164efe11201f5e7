"""The notebooks run, at a small size, and results show themselves."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from helpers import grid
from nbclient import NotebookClient

import parqour

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {
    r"SEEDS = \d+": "SEEDS = 2",
    r"STEPS = None": "STEPS = 2000",
    r"LAYOUTS = \d+": "LAYOUTS = 5",
    r"episodes=\d000": "episodes=1000",
    r"target = reward  #.*": "target = reward + (0 if terminated else gamma * q[next_state].max())",
}


@pytest.mark.parametrize(("name", "cards", "videos"), [("q-learning", 12, 1), ("dqn", 5, 2)])
def test_a_notebook_runs_and_shows_its_results(name, cards, videos):
    notebook = nbformat.read(EXAMPLES / f"{name}.ipynb", 4)
    for cell in notebook.cells:
        for large, small in SMALL.items():
            cell.source = re.sub(large, small, cell.source)
    NotebookClient(notebook, timeout=600).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    pages = [output.get("data", {}).get("text/html", "") for output in outputs]
    assert sum('class="parqour"' in page for page in pages) == cards
    assert sum("<video" in page for page in pages) == videos
    assert not any("<progress" in page for page in pages)


def test_a_users_text_stays_text_in_every_display():
    world = grid("S#G", title="<b>mine</b>")
    run = parqour.train(world, steps=100, pictures=False)
    league = parqour.race("first-course", {"<b>mine</b>": "optimal"}, runners=2, races=2)
    ranking = parqour.compare(world, [run, "random"])
    for result in (
        world,
        parqour.solve(world),
        parqour.check(world),
        run,
        run.grade,
        league,
        ranking,
    ):
        page = result._repr_html_()
        assert "&lt;b&gt;mine" in page
        assert "<b>mine" not in page


def test_show_returns_a_figure():
    figure = parqour.show("gym:FrozenLake-v1", q=parqour.solve("gym:FrozenLake-v1").best_stationary)
    assert figure.axes[0].get_xlabel() == "Every arrow is a best one."
    assert parqour.show("first-course")._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("reward + gamma * next_q.max(axis=1) * ~terminated", 3),
        ("reward + gamma * next_q.max(axis=1)", 2),
        ("reward + gamma * next_q.argmax(axis=1) * ~terminated", 1),
    ],
)
def test_the_td_target_exercise_accepts_only_the_right_answer(answer, right, capsys):
    cells = nbformat.read(EXAMPLES / "dqn.ipynb", 4).cells
    source = next(cell.source for cell in cells if "def td_target" in cell.source)
    exec(re.sub("return reward  #.*", f"return {answer}", source), {"np": np})
    assert capsys.readouterr().out.splitlines().count("right") == right
