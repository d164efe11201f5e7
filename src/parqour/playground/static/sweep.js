// Value iteration.

import { Board } from "./board.js";
import { INK, shading } from "./colours.js";
import { $, brief, button, fill, hundredths, showFigures, slider } from "./dom.js";
import { latest, on, send } from "./link.js";
import { arrow, text } from "./marks.js";

const root = $("#sweep");
const describe = (row, column) => {
  const value = latest.sweep.v[row * latest.scene.board.colours[0].length + column];
  return value === null ? "" : `V(${row},${column}) = ${brief(value, 6)}`;
};
const board = new Board($(".board", root), "The map, with each cell's value", { describe });
const run = button("", () => send("run", { on: !latest.sweep.running }));
const [gamma, showGamma] = slider("Discount, γ", hundredths(0), (gamma) => send("tune", { gamma }));
fill($(".sliders", root), gamma);
fill(
  $(".transport", root),
  button("Sweep", () => send("sweep"), { className: "main" }),
  run,
  button("Back", () => send("back")),
  button("Reset", () => send("reset")),
);

on("sweep", ({ sweeps, gamma, change, settled, running, v, arrows }) => {
  run.textContent = running ? "Pause" : "▶ Run";
  showGamma(gamma);
  showFigures($(".figures", root), { sweeps: String(sweeps), "largest change": brief(change) });
  $(".outcome", root).textContent = settled
    ? "✓ The values have settled. These are V*, and the arrows are a best policy."
    : "";
  const map = latest.scene?.board;
  if (!map?.ways) return;
  const [ways, columns, shade] = [Object.values(map.ways), map.colours[0].length, shading(v)];
  board.show(map, (pen, cell) => {
    v.forEach((value, state) => {
      if (value === null) return;
      const [row, column] = [Math.floor(state / columns), state % columns];
      const [x, y, numbers] = [(column + 0.5) * cell, (row + 0.5) * cell, cell >= 34];
      pen.fillStyle = shade(value);
      pen.fillRect(x - cell / 2 + 0.5, y - cell / 2 + 0.5, cell - 1, cell - 1);
      if (numbers) text(pen, brief(value), x, y, Math.max(11, 0.2 * cell), INK, 600);
      const mark = [...map.marks[row]][column];
      if (numbers && !".F".includes(mark))
        text(pen, mark, x - 0.36 * cell, y - 0.35 * cell, 0.2 * cell, INK, 800);
      const [reach, length] = numbers ? [0.38, 0.2] : [0.18, 0.55];
      ways.forEach((way, action) => {
        if (arrows[state][action])
          arrow(pen, x + way[1] * reach * cell, y + way[0] * reach * cell, way, length * cell);
      });
    });
  });
});
