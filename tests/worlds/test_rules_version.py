"""The version of the rules is stored with a run, and no user sets it."""

from pathlib import Path

import pytest
from helpers import INPUTS

import parqour

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize(
    "words",
    [
        "solve old.toml",
        "solve cliff --set rules_version=2",
        "solve cliff --set rules_version=3",
        "sweep cliff --vary world.rules_version=2,3",
    ],
)
def test_it_cannot_be_set(cli, words):
    Path("old.toml").write_text('map = "S.G"\nrules_version = 2')
    printed = cli(*words.split())
    assert (printed.status, "cannot be set" in printed.err) == (2, True)


def test_it_cannot_be_set_in_python_but_a_worlds_own_keys_load():
    with pytest.raises(parqour.InputError, match="cannot be set"):
        parqour.load({"map": "S.G", "rules_version": 2})
    assert parqour.load(parqour.load("cliff").model_dump()) == parqour.load("cliff")


@pytest.mark.parametrize("key", ["rule_version", "zzz", "legend.G.rules_version"])
def test_no_message_offers_it(key):
    with pytest.raises(parqour.InputError, match="unknown key") as error:
        parqour.load("cliff", {key: 2})
    assert "rules_version" not in str(error.value).partition("'. ")[2]


def test_a_released_run_keeps_its_rules_when_other_keys_change():
    world = parqour.load_run(min(FIXTURES.rglob("run.json")).parent).world
    assert parqour.load(world, {"gamma": 0.5}).rules_version == 2


def test_a_file_with_the_old_switch_for_wind_means_what_it_did():
    text = 'map = """\n..G\n###\nS..\n"""\nwind = [0, 2, 0]\n'
    Path("old.toml").write_text(text + "walls_stop_wind = false")
    Path("new.toml").write_text(text + "walls_stop_wind = true")
    # Right, and right again while the wind lifts it over the wall: -1 + 100.
    assert parqour.solve("old.toml").optimum == 99
    assert parqour.solve("new.toml").optimum < 0
    assert "walls_stop_wind" not in parqour.load("old.toml").model_dump()


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_a_missions_two_old_switches_stay_apart_through_other_changes(plain, timed):
    switches = {"plain_blocks": plain, "falls_take_time": timed}
    world = parqour.load(INPUTS / "missions/door.xml", switches)
    world = parqour.load(world, {"gamma": 0.5})
    assert [world.has_old_rule(name) for name in switches] == [plain, not timed]


def test_an_old_switch_can_be_turned_off_again_and_its_worlds_own_keys_load():
    old = parqour.load("windy", {"walls_stop_wind": 0})
    assert old.has_old_rule("walls_stop_wind")
    assert parqour.load(old.model_dump(mode="json")) == old
    assert not parqour.load(old, {"walls_stop_wind": True}).has_old_rule("walls_stop_wind")
