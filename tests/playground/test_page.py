"""The main jobs, done in a real browser."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from browsing import drag, point_of, visit
from playwright.sync_api import expect

import parqour

CORRIDOR = '# Mine.\nfloor_reward = -1  # each step\nmap = """\nS..G\n....\n"""\n'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_newcomer_paints_a_grid_and_the_optimum_follows(playground):
    page = playground()
    expect(page.get_by_role("button", name="River run").locator("img")).to_have_attribute(
        "src", re.compile("^data:image/jpeg")
    )
    press(page, "+ A blank grid")
    expect(page.locator("#verdict")).to_contain_text("Optimum 89")  # 11 steps at -1, then 100.
    drag(page, (0, 1), (4, 1))
    drag(page, (1, 3), (5, 3))
    expect(page.locator("#verdict")).to_contain_text("Optimum 79")  # Down 5, up 5, down 5, right 7.
    press(page, "↶ Undo")  # A whole stroke.
    expect(page.locator("#verdict")).to_contain_text("Optimum 89")
    page.keyboard.press("Control+Shift+Z")
    expect(page.locator("#verdict")).to_contain_text("Optimum 79")
    page.mouse.click(*point_of(page, 5, 1))
    expect(page.locator("#findings")).to_contain_text("⚠")
    page.get_by_label("Columns").fill("9")
    page.keyboard.press("Enter")
    expect(page.get_by_label("World file")).to_have_value(re.compile(r"\nS#\.{7}\n"))


def test_a_mistake_is_shown_on_its_line_and_edits_outlast_a_reload(playground):
    Path("mine.toml").write_text(CORRIDOR)
    page = playground("mine.toml")
    text = page.get_by_label("World file")
    expect(page.locator("#verdict")).to_contain_text("Optimum 98")
    text.fill(faulty := CORRIDOR.replace("....", "..?."))
    expect(page.locator("#problem")).to_contain_text("Line 5")
    expect(page.locator("#lines .faulty")).to_have_text("..?.")
    page.reload()
    expect(text).to_have_value(faulty)
    expect(page.locator("#verdict")).to_contain_text("Optimum 98")
    other = page.context.new_page()
    other.goto(page.server.address)
    other.get_by_label("World file").fill(titled := f'title = "<img src=x>"\n{CORRIDOR}')
    expect(text).to_have_value(titled)
    expect(page.locator("h1")).to_have_text("<img src=x>")


def test_saving_asks_before_it_replaces_a_change_on_disk(playground):
    (file := Path("mine.toml")).write_text(CORRIDOR)
    page = playground("mine.toml")
    drag(page, (1, 1), (1, 2))
    file.write_text("# Somebody else's.")
    asked = []
    page.on("dialog", lambda one: (asked.append((one.message, file.read_text())), one.accept()))
    press(page, "Save")
    expect(page.locator("#saved")).to_contain_text("Saved")
    assert "changed on disk" in asked[0][0]
    assert asked[0][1] == "# Somebody else's."
    assert file.read_text() == CORRIDOR.replace("....", ".##.")


def test_the_three_lessons_on_gymnasiums_cliff(playground):
    page = playground("gym:CliffWalking-v1")
    visit(page, "Value iteration")
    press(page, "▶ Run")
    expect(page.locator("#sweep .outcome")).to_contain_text("settled")
    expect(page.locator("#sweep .figures")).to_contain_text("15sweeps")  # The far corner is 14 off.

    visit(page, "Drive")
    expect(page.locator("#drive .working")).to_contain_text("Press an arrow key")
    page.keyboard.press("ArrowRight")
    working = "Q((3,0), right) ← 0 + 0.5 × (−100 + 1 × 0 − 0) = −50"  # noqa: RUF001
    expect(page.locator("#drive .working")).to_contain_text(working)

    visit(page, "Learn")
    page.get_by_label("Steps a second").fill("9")
    press(page, "▶ Run")
    expect(page.locator("#learn .figures")).to_contain_text("0wrong arrows0exact regret")
    page.get_by_label("Agent", exact=True).select_option("sarsa")
    page.get_by_role("slider", name="Exploration").fill("30")
    expect(page.locator(".legend li")).to_have_text(
        [re.compile("Kept: Q-learning.* 0.1$"), re.compile("Now: SARSA.* 0.3$")]
    )


def test_a_course_is_built_trained_raced_and_reviewed(playground):
    page = playground()
    press(page, "+ A blank course")
    expect(page.locator("#verdict")).to_contain_text("Optimum 241")  # Nine steps south, and 250.
    page.get_by_label("Type of section to add").select_option("poles")
    press(page, "+ Add")
    page.get_by_label("Length").fill("4")
    page.keyboard.press("Enter")
    expect(page.get_by_label("World file")).to_have_value(re.compile('"poles"\nlength = 4'))
    page.get_by_role("button", name="Next layout").click()
    expect(page.locator("#beside input")).to_have_value("1")

    visit(page, "Train")
    page.get_by_label("DQN").check()
    press(page, "▶ Train")
    press(page, "Pause")
    expect(page.locator("#status")).to_contain_text("Paused")
    page.reload()
    expect(page.locator("#heat")).to_contain_text("newest policy")
    press(page, "Stop and grade")
    expect(page.locator("#result")).to_contain_text("my-course-dqn-1")
    run = parqour.load_run("runs/my-course-dqn-1")
    assert (run.grade.starts, run.steps < run.settings.steps) == (1000, True)

    press(page, "Race it")
    expect(page.locator("#scores tr")).to_have_count(3)
    page.keyboard.press("ArrowUp")
    expect(page.locator("#scores tr").first).to_contain_text("total -1")

    visit(page, "Worst cases")
    expect(page.locator("#cases button").first).to_contain_text(
        f"Layout {(run.grade.wrong or [0])[0]}"
    )
    expect(page.locator("#planes img")).to_have_count(9)
    expect(page.locator("#values")).to_contain_text("★")


def test_a_tabular_run_shows_the_step_that_lost_return(playground):
    # After one episode it has only tried going left, into the pit. Right gets 100, so it lost 200.
    world = {"map": "XSG", "legend": {"X": {"reward": -100}}}
    parqour.train(world, episodes=1, initial_q=-500, epsilon=0, out="run", pictures=False)
    page = playground("run")
    expect(page.locator("#story")).to_contain_text("chose left where right was best")
    expect(page.locator("#values .chosen")).to_have_text("left▶ -100-100")
    expect(page.locator("#about-values")).to_contain_text("loses 200")


def test_a_huge_world_gets_a_message_and_a_slow_one_gives_way(playground):
    page = playground("cliff")
    text = page.get_by_label("World file")
    expect(page.locator("#verdict")).to_contain_text("Optimum -13")
    text.fill("width = 200\n[[section]]\ntype = 'poles'\nlength = 200")
    expect(page.locator("#problem")).to_contain_text("40,000 cells, and the limit is 20,000")
    # Backward induction takes minutes here, as a loop gains reward for so long.
    slow = (
        "slip = 0.1\nfloor_reward = 1\nmax_steps = 400000\nmap = '''\nS" + ("." * 69 + "\n.") * 69
    )
    text.fill(slow + "." * 68 + "G'''")
    expect(page.locator("#busy")).to_contain_text("Working")
    text.fill(CORRIDOR)
    expect(page.locator("#verdict")).to_contain_text("Optimum 98", timeout=20_000)
    page.get_by_label("Chance of a slip").fill("0.2")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("in one episode")


@pytest.mark.skipif(os.name != "posix", reason="It signals a process group, as a terminal does.")
def test_ctrl_c_saves_the_run_and_the_edits_and_leaves_no_process(playground):
    page = playground("river-run")
    page.get_by_label("Finish").fill("300")
    visit(page, "Train")
    page.get_by_label("DQN").check()
    press(page, "▶ Train")
    expect(page.locator("#status")).to_contain_text("steps/s")
    listing = ["pgrep", "-P", str(page.server.pid)]
    workers = [*map(int, subprocess.check_output(listing).split())]
    os.killpg(page.server.pid, signal.SIGINT)
    assert page.server.wait(60) == 0
    assert "parqour resume runs/river-run-dqn-1" in page.server.stdout.read()
    assert parqour.load_run("runs/river-run-dqn-1").steps > 0
    assert parqour.load("runs/unsaved-river-run-1.toml").blocks["finish"].reward == 300
    assert len(workers) == 2
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)


def test_a_mistake_is_not_saved_or_taught_without_a_word(playground):
    (file := Path("mine.toml")).write_text(CORRIDOR)
    page, asked = playground("mine.toml"), []
    page.on("dialog", lambda one: (asked.append(one.message), one.dismiss()))
    expect(page.locator("#findings")).to_contain_text("no fault")
    page.get_by_label("World file").fill(CORRIDOR + "slip = ")
    expect(page.locator("#findings")).not_to_contain_text("no fault")
    press(page, "Save")
    visit(page, "Drive")
    expect(page.locator("#outdated")).to_be_visible()
    assert ("has a mistake" in asked[0], file.read_text()) == (True, CORRIDOR)


def test_the_planner_is_offered_again_once_a_course_suits_it(playground):
    page = playground("river-run")
    text = page.get_by_label("World file")
    expect(page.locator("#verdict")).to_contain_text("Optimum")
    plain = text.input_value()
    text.fill("stumble = 0.1\n" + plain)
    expect(page.locator("#learner [value=planner]")).to_be_disabled()
    expect(page.locator("#learner [value=dqn]")).to_be_checked()
    text.fill(plain)
    expect(page.locator("#learner [value=planner]")).to_be_enabled()
