"""A sweep's folder can be taken up again."""

import shutil
from pathlib import Path

import pytest

import parqour
from parqour.errors import IncompleteWarning

RELEASED = Path(__file__).parents[1] / "fixtures/sweep-format-2"


def sweep(**changes):
    return parqour.sweep(
        "cliff", {"alpha": [0.1, 0.5]}, out="sweep", **{"seeds": 2, "steps": 100} | changes
    )


def test_a_sweep_that_the_last_release_began_carries_on_under_its_rules():
    shutil.copytree(RELEASED, "sweep")
    with pytest.raises(parqour.InputError, match="different sweep"):
        sweep(steps=200)
    done = sweep()
    assert (done.design.world["rules_version"], [row["runs"] for row in done.rows]) == (2, [2, 2])
    for name in ("sweep.json", "parts/0-0.json"):
        assert Path("sweep", name).read_text() == (RELEASED / name).read_text()


def test_a_table_that_was_edited_is_kept():
    sweep()
    Path("sweep/table.csv").write_text("my notes")
    with pytest.warns(IncompleteWarning, match=r"table\.csv.*kept"):
        sweep()
    assert Path("sweep/table.csv").read_text() == "my notes"
