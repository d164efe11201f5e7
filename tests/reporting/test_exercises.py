"""Each exercise of the Q-learning notebook comes out as its text says, at full size."""

import re
from pathlib import Path

import nbformat
import pytest

import parqour
from parqour.grading.mistakes import wrong_choices

NOTEBOOK = nbformat.read(Path(__file__).parents[2] / "examples" / "q-learning.ipynb", 4)
CODE = [cell.source for cell in NOTEBOOK.cells if cell.cell_type == "code"]
ANSWER = "target = reward + (0 if terminated else gamma * q[next_state].max())"


def cell(text):
    (source,) = [source for source in CODE if text in source]
    return source


def run_cells(update):
    names = {}
    for source in (cell("import gymnasium"), cell('load("pitfall'), update, cell("def train")):
        exec(source, names)
    return names


@pytest.fixture(scope="module")
def answered():
    return run_cells(re.sub(r"target = reward  #.*", ANSWER, cell("def update")))


def shown(names, source):
    """Run a cell, and return what its last line displays."""
    *before, last = source.replace("seeds=SEEDS", "seeds=SEEDS, jobs=1").splitlines()
    exec("\n".join(before), names)
    return eval(last, names)


def marks(names, source):
    """Return the count of red cells, and the diagnosis."""
    grade = shown(names, source)
    choices = grade.subject.table.q.argmax(axis=1)
    red = wrong_choices(parqour.solve(grade.subject.world), choices).sum()
    assert (red > 0) == (grade.regret > 0)
    return red, [symptom.kind for symptom in grade.diagnosis]


def swept(names, text):
    """Return each row of a cell's sweep, by the value that varies."""
    return {next(iter(row["settings"].values())): row for row in shown(names, cell(text)).rows}


def test_the_unfinished_update_is_marked_wrong_and_the_answer_right(answered):
    red, kinds = marks(run_cells(cell("def update")), cell("grade(world, q)"))
    assert (red > 0, kinds) == (True, ["wrong-gamma"])
    assert marks(answered, cell("grade(world, q)")) == (0, [])
    exec(cell("update=update"), answered)
    assert (answered["run"].grade.regret, answered["run"].grade.diagnosis) == (0, ())


@pytest.mark.parametrize(
    ("text", "is_red", "kind"),
    [
        ("tempting =", True, "wrong-gamma"),
        ("episodes=20,", True, "unexplored"),
        ("[2, 3, 0, 1]", True, "action-order"),
        ("gamma=0.8))", False, "wrong-gamma"),
    ],
)
def test_each_broken_table_is_marked_as_promised(answered, text, is_red, kind):
    red, kinds = marks(answered, cell(text))
    assert (red > 0, kinds) == (is_red, [kind])


def test_the_sweeps_show_what_the_questions_ask_about(answered):
    gamma, alpha = swept(answered, '{"gamma"'), swept(answered, 'sweep(world, {"alpha"')
    assert gamma[0.1]["regret"] > gamma[0.5]["regret"] > gamma[0.98]["regret"]
    assert alpha[0.05]["regret"] > 2 * alpha[1.0]["regret"]
    epsilon = swept(answered, '{"epsilon"').values()
    least = [min(epsilon, key=lambda row: row[key]) for key in ("regret", "training_return")]
    assert least[0] is least[1]
    slippery = swept(answered, "slippery =")
    assert slippery[1.0]["regret"] > 2 * slippery[0.05]["regret"]


def test_every_arrow_into_the_target_is_worth_100(answered):
    q = eval(cell("parqour.solve"), answered).q
    # The target is cell 77, and the actions are left, right, up and down.
    assert [q[78, 0], q[76, 1], q[87, 2], q[67, 3]] == [100] * 4
