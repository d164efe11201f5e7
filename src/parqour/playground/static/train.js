// Training on a course, beside the crowd.

import { Chart } from "./chart.js";
import { AGENT } from "./colours.js";
import { $, button, h, rebuild } from "./dom.js";
import { latest, on, send } from "./link.js";

const charts = [1, 2, 3].map(() => new Chart($("#train .charts"), { across: "step" }));
const steer = (to) => send("steer_training", { to });
$("#start").onclick = () => send("train", { agent: $("#learner :checked").value });
$("#pause").onclick = () => steer(latest.training.status === "paused" ? "carry on" : "pause");
$("#stop").onclick = () => steer("stop");
$("#next-heat").onclick = () => send("next_heat");

on("files scene training", () => {
  const [planner, dqn] = document.querySelectorAll("#learner input");
  planner.disabled = latest.scene?.plain === false;
  dqn.disabled = latest.files?.has_dqn === false;
  $("#no-planner").hidden = !planner.disabled;
  $("#no-dqn").hidden = !dqn.disabled;
  if (planner.disabled !== dqn.disabled) (planner.disabled ? dqn : planner).checked = true;
  $("#start").disabled = isBusy() || (planner.disabled && dqn.disabled);
});

const isSteerable = () => ["starting", "training", "paused"].includes(latest.training?.status);
const isBusy = () => isSteerable() || latest.training?.status === "grading";

on("crowd", ({ title, layout, step, runners, finished, trained }) => {
  const who = trained ? "They follow the newest policy." : "With no agent yet, they act at random.";
  const where = layout === null ? title : `${title}, layout ${layout}`;
  $("#heat").textContent = `${who} ${where}: step ${step}, ${finished} of ${runners} finished.`;
  $("#next-heat").textContent = layout === null ? "Start again" : "Next layout";
});

on("training run", () => {
  const { status, text = "", share, curves, rows, notes } = latest.training ?? {};
  const [steerable, busy] = [isSteerable(), isBusy()];
  $("#learner").disabled = busy;
  $("#pause").disabled = $("#stop").disabled = !steerable;
  $("#pause").textContent = status === "paused" ? "Carry on" : "Pause";
  $("#progress").hidden = !busy;
  if (typeof share === "number") $("#progress").value = share;
  else $("#progress").removeAttribute("value");
  Object.assign($("#status"), {
    textContent: text,
    className: { failed: "bad", finished: "outcome" }[status] ?? "",
  });
  $("#train .charts").hidden = !curves;
  curves?.forEach(({ title, x, y }, index) => {
    charts[index].show(title, [{ points: x.map((step, at) => [step, y[at]]), colour: AGENT }]);
  });
  rebuild($("#result"), [rows, latest.run], () => rows && result(rows, notes, latest.run));
});

function result(rows, notes, run) {
  const row = ([name, figure, about]) =>
    h("tr", { title: about }, h("th", {}, name), h("td", {}, figure));
  const link = { className: "button", href: `report${location.search}`, target: "_blank" };
  return [
    h(
      "div",
      { className: "row" },
      button("Worst cases", () => send("view", { name: "review" })),
      button("Race it", () => send("view", { name: "play" })),
      run?.has_report && h("a", link, "Report"),
    ),
    h(
      "details",
      {},
      h("summary", {}, `The grade, saved in ${run?.name}`),
      h("table", {}, rows.map(row)),
      notes.map((note) => h("p", { className: "aside" }, note)),
    ),
  ];
}
