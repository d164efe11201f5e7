"""How quickly the playground answers in headless Chromium, which shares the machine's cores.

Usage: playground.py [answers] [training]
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from measuring import SEEDS, report
from websockets.sync.client import connect

sys.path.append(str(Path(__file__).parents[1] / "tests" / "playground"))
from browsing import chromium, served, visit

# Milliseconds from an action in the page to the screen's next refresh after the answer.
TIMED = """async ([topic, action, value]) => {
    const { on } = await import("./link.js");
    const answered = new Promise((done) => on(topic, (news) => news && !news.working && done()));
    const began = performance.now();
    const press = new KeyboardEvent("keydown", { key: value, bubbles: true });
    const text = document.querySelector("#text");
    if (action === "key") document.body.dispatchEvent(press);
    else Object.assign(text, { value }).dispatchEvent(new Event("input"));
    await answered;
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""


@contextmanager
def opened(browser, folder, world):
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page, began = context.new_page(), time.perf_counter()
        page.set_default_timeout(120_000)
        with served(folder, world) as server:
            page.goto(server.address)
            page.locator("#build-board canvas[data-geometry]").wait_for()
            if page.locator("#beside").is_visible():
                page.locator("#beside canvas[data-frames]").wait_for()
            page.seconds = time.perf_counter() - began
            page.locator("#verdict b").first.wait_for()
            yield page


def timed(page, topic, action, values):
    times = []
    for value in values:
        page.wait_for_timeout(150)
        times.append(page.evaluate(TIMED, [topic, action, value]))
    return times


def frames_a_second(page, view, seconds=5):
    def count():
        return int(page.locator(f"#{view} .frame[data-frames]").get_attribute("data-frames"))

    before, began = count(), time.perf_counter()
    page.wait_for_timeout(1000 * seconds)
    return (count() - before) / (time.perf_counter() - began)


def maze(seed, slip):
    cells = np.where(np.random.default_rng(seed).random((30, 30)) < 0.15, "#", ".")
    cells[0], cells[:, -1], cells[0, 0], cells[-1, -1] = ".", ".", "S", "G"
    return f'slip = {slip}\nmap = """\n' + "\n".join(map("".join, cells)) + '\n"""\n'


def answers(browser, folder):
    for slip in (0, 0.2):
        Path(folder, "maze.toml").write_text(maze(0, slip))
        with opened(browser, folder, "maze.toml") as page:
            edits = timed(page, "verdict", "text", [maze(seed, slip) for seed in range(1, 16)])
            report(f"An edit, 30 x 30, slip {slip}", edits, "ms")
            visit(page, "Drive")
            keys = timed(page, "drive", "key", ["ArrowRight", "ArrowDown"] * 11)[2:]
            report(f"A key, 30 x 30, slip {slip}", keys, "ms")
    for world in ("river-run", "gauntlet"):
        with opened(browser, folder, world) as page:
            text = page.get_by_label("World file").input_value()
            edits = [text.replace("density = 0.", f"density = 0.1{n}", 1) for n in range(15)]
            report(f"An edit, {world}", timed(page, "verdict", "text", edits), "ms")
            visit(page, "Play")
            page.locator("#keys button").first.wait_for()
            keys = timed(page, "game", "key", ["ArrowLeft", "ArrowRight"] * 10)
            report(f"A key, {world}", keys, "ms")
    for world in ("maze.toml", "river-run", "gauntlet"):
        seconds = []
        for _ in SEEDS:
            with opened(browser, folder, world) as page:
                seconds.append(page.seconds)
        report(f"From the command to the first picture, {world}", seconds, "s")


def trained_for_a_socket(folder, world, agent):
    """All of the playground's own work, without that of a browser which has no graphics card."""
    with (
        served(folder, world) as server,
        connect(server.address.replace("http", "ws", 1).replace("/?", "/socket?")) as socket,
    ):
        for command in ({"do": "view", "name": "train"}, {"do": "train", "agent": agent}):
            socket.send(json.dumps(command | {"page": "benchmark"}))
        for news in socket:
            if isinstance(news, str) and json.loads(news).get("status") == "finished":
                return


def training(browser, folder):
    """The frame rate is taken while it trains, where that lasts long enough, and else after."""
    for world, agent in (("river-run", "DQN"), ("sky-tower", "Planner")):
        command = f"parqour train {world} --agent {agent.lower()} --no-pictures".split()
        subprocess.run(
            [sys.executable, "-m", *command], cwd=folder, capture_output=True, check=True
        )
        trained_for_a_socket(folder, world, agent.lower())
        with opened(browser, folder, world) as page:
            visit(page, "Train")
            page.get_by_label(agent).first.check()
            page.locator("#start").click()
            page.get_by_text("newest policy").wait_for()
            rate = frames_a_second(page, "train", 10)
            page.locator("#result summary").wait_for()
        alone, served_only, watched = (
            json.loads(file.read_text())["seconds"]
            for file in sorted(Path(folder).glob(f"runs/{world}-*/run.json"))
        )
        print(
            f"{agent} on {world}: {alone:.1f} s alone, {served_only:.1f} s with its frames sent, "
            f"{watched:.1f} s with Chromium on the same cores, at {rate:.1f} frames a second"
        )


if __name__ == "__main__":
    for measure in (answers, training):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with chromium() as browser, tempfile.TemporaryDirectory() as folder:
                measure(browser, folder)
