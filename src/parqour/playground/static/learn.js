// Tabular learning: the views in which the agent is driven by hand, and in which it runs.

import { Board } from "./board.js";
import { Chart } from "./chart.js";
import { AGENT } from "./colours.js";
import {
  $,
  brief,
  button,
  fill,
  h,
  hundredths,
  isForControl,
  rebuild,
  showFigures,
  slider,
} from "./dom.js";
import { latest, on, send } from "./link.js";
import { drawTable } from "./q-map.js";
import { AGENTS, showWorking } from "./working.js";

const RATES = {
  alpha: ["Learning rate, α", 1],
  gamma: ["Discount, γ", 0],
  epsilon: ["Exploration, ε", 0],
};
const SPEEDS = [1, 3, 10, 30, 100, 300, 1e3, 1e4, 1e5, null];
const KEPT = [
  ["#5b3fc4", [7, 3]],
  ["#c27c00", [2, 3]],
  ["#12924f", [9, 3, 2, 3]],
  ["#23233a", [4, 5]],
];
const KEYS = { ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down" };

function setUp(topic, rates, waiting, moreFigures) {
  const root = $(`#${topic}`);
  const describe = (row, column) => {
    const { ways, colours } = latest.scene.board;
    const values = latest[topic].q[row * colours[0].length + column];
    const named = Object.keys(ways).map((name, action) => `${name} ${brief(values[action], 4)}`);
    return values[0] === null ? "" : `Q at (${row},${column}): ${named.join(", ")}`;
  };
  const board = new Board($(".board", root), "The map, with each cell's Q-values", { describe });
  for (const rate of rates) {
    const [label, least] = RATES[rate];
    const [control, show] = slider(label, hundredths(least), (value) =>
      send("tune", { [rate]: value }),
    );
    $(".sliders", root).append(control);
    on(topic, (lesson) => show(lesson[rate]));
  }
  on(topic, (lesson) => {
    const map = latest.scene?.board;
    if (!map?.ways) return;
    board.show(map, (pen, cell) => drawTable(pen, cell, map, lesson));
    showWorking($(".working", root), lesson, map, waiting);
    const exact = { "wrong arrows": String(lesson.wrong.length), "exact regret": lesson.regret };
    showFigures($(".figures", root), { ...moreFigures(lesson), ...exact });
    $(".key", root).textContent =
      "Each cell's arrow shows its largest Q-value, and ✗ means that the optimal policy would go another way. " +
      `Yellow discs follow the arrows from the start${lesson.loops ? ", and they now go round until time is up" : ""}. ` +
      `Regret is the return lost by following the arrows, at the world's own γ of ${lesson.judged_at}.` +
      (lesson.undecided
        ? ` A cell with no arrow yet counts as choosing ${lesson.first_action}.`
        : "");
  });
  return root;
}

const drive = setUp(
  "drive",
  ["alpha", "gamma"],
  "Press an arrow key to take a step.",
  (lesson) => ({
    episode: String(lesson.episodes + 1),
    [lesson.update?.terminated ? "last return" : "return so far"]: brief(
      lesson.update?.terminated ? lesson.last_return : lesson.so_far,
      4,
    ),
  }),
);
fill(
  $(".transport", drive),
  button("Forget everything", () => send("reset")),
);

on("scene", (scene) => {
  const ways = Object.entries(scene?.board?.ways ?? {});
  const key = ([action, [down, right]]) =>
    button([..."↖↑↗←•→↙↓↘"][3 * down + right + 4], () => send("step", { action }), {
      "aria-label": action,
      style: { gridArea: `${down + 2} / ${right + 2}` },
    });
  rebuild($(".pad", drive), ways, () => ways.map(key));
});

addEventListener("keydown", (event) => {
  if (
    !["drive", "learn"].includes(latest.view?.name) ||
    !(event.key in KEYS) ||
    isForControl(event)
  )
    return;
  event.preventDefault();
  send("step", { action: KEYS[event.key] });
});
// Or else the next arrow key would move the slider that was just dragged, and not the agent.
drive.onpointerup = ({ target }) => setTimeout(() => target.blur());

const learn = setUp(
  "learn",
  Object.keys(RATES),
  "Press Step, or run at 30 steps a second or fewer, to see the numbers.",
  (lesson) => ({
    steps: brief(lesson.steps, 4),
    episodes: brief(lesson.episodes, 4),
  }),
);
const run = button("", () => send("run", { on: !latest.learn.running }), { className: "main" });
const agents = h(
  "select",
  { "aria-label": "Agent", onchange: ({ target }) => send("choose", { agent: target.value }) },
  Object.entries(AGENTS).map(([value, [name]]) => h("option", { value }, name)),
);
fill(
  $(".transport", learn),
  agents,
  run,
  button("Step", () => send("step")),
  button("Reset", () => send("reset")),
);
const [speed, showSpeed] = slider(
  "Steps a second",
  SPEEDS,
  (speed) => send("pace", { speed }),
  (one) => (one ? brief(one) : "flat out"),
);
$(".sliders", learn).prepend(speed);
const forget = button("Clear kept curves", () => send("forget"));
fill(
  $(".keeping", learn),
  button("Keep this curve", () => send("keep")),
  forget,
);
const charts = [1, 2].map(
  () => new Chart($(".charts", learn), { across: "episode", logarithmic: true }),
);

on("learn", (lesson) => {
  run.textContent = lesson.running ? "Pause" : "▶ Run";
  if (agents.shown !== lesson.agent) agents.value = agents.shown = lesson.agent;
  forget.disabled = !lesson.kept.length;
  showSpeed(lesson.speed);
  const curves = lesson.kept.map((one, index) => ({
    ...one,
    colour: KEPT[index][0],
    dash: KEPT[index][1],
  }));
  curves.push({ ...lesson, points: lesson.curve, colour: AGENT, dash: [] });
  const column = (index) =>
    curves.map((one) => ({ ...one, points: one.points.map((point) => [point[0], point[index]]) }));
  charts[0].show("Return while exploring", column(1), lesson.best_return);
  charts[1].show("Exact regret of the arrows", column(2), 0);
  const names = curves.map(
    ({ agent, alpha, gamma, epsilon, dash, points }) =>
      `${dash.length ? "Kept" : "Now"}: ${AGENTS[agent][0]}${points.length ? `, return ${brief(points.at(-1)[1], 2)}` : ""}, α ${alpha}, γ ${gamma}, ε ${epsilon}`,
  );
  rebuild($(".legend", learn), names, () =>
    curves.map((one, index) => h("li", {}, sample(one), names[index])),
  );
});

function sample({ colour, dash }) {
  const [svg, line] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  const look = {
    d: "M0 4H60",
    stroke: colour,
    "stroke-width": 2,
    "stroke-dasharray": dash.join(" "),
  };
  for (const [name, value] of Object.entries(look)) line.setAttribute(name, value);
  svg.append(line);
  return svg;
}
