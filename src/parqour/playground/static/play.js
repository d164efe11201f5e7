// Running a course by keyboard.

import { $, button, fill, h, isForControl, rebuild } from "./dom.js";
import { latest, on, send } from "./link.js";

const boxes = [...document.querySelectorAll("#rivals input")];
const press = (key) => send("press", { key });
$("#again").onclick = () => send("again");
$("#rivals").onchange = () =>
  send("against", { rivals: boxes.filter((box) => box.checked).map((box) => box.value) });
// Or else Space, which jumps, would press the control that was last clicked.
$("#play").addEventListener("click", ({ detail, target }) => {
  if (detail && !target.matches("[type=number]")) setTimeout(() => document.activeElement.blur());
});

addEventListener("keydown", (event) => {
  if (latest.view?.name !== "play" || isForControl(event) || event.key === "Tab") return;
  if (event.key === " " && event.target.matches("[type=checkbox]")) return;
  const key = event.key === " " ? "space" : event.key.replace("Arrow", "").toLowerCase();
  if (event.key.length > 1 && !event.key.startsWith("Arrow")) return;
  event.preventDefault();
  if (key === "r") send("again");
  else press(event.shiftKey ? `shift+${key}` : key);
});

on("game", ({ step, limit, scores, result, rivals, has_agent, keys }) => {
  for (const box of boxes) {
    box.disabled = box.value === "Agent" && !has_agent;
    box.checked = rivals.includes(box.value) && !box.disabled;
  }
  $("#no-agent").hidden = has_agent;
  $("#clock").textContent = `Step ${step} of ${limit}`;
  $("#ending").textContent = result ?? "";
  const row = ({ name, colour, score }) =>
    h(
      "tr",
      {},
      h("th", {}, h("span", { style: { color: colour } }, "● "), name),
      h("td", {}, score),
    );
  fill($("#scores"), scores.map(row));
  rebuild($("#keys"), keys, () =>
    keys.map(([key, label, action]) =>
      button([h("kbd", {}, label), ` ${action}`], () => press(key)),
    ),
  );
});
