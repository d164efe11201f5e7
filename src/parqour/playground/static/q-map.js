// A Q-table on its grid.

import { AGENT, ASIDE, INK, shading } from "./colours.js";
import { brief } from "./dom.js";
import { arrow, disc, facet, flag, polygon, runner, text } from "./marks.js";

const ON_PATH = "#ffe14d";

export function drawTable(pen, cell, map, { q, arrows, wrong, path, state: here, update }) {
  const [ways, columns] = [Object.values(map.ways), map.colours[0].length];
  const place = (state) => [Math.floor(state / columns), state % columns];
  const [shade, numbers] = [shading(q.flat()), cell >= (ways.length === 4 ? 48 : 66)];
  q.forEach((values, state) => {
    if (values[0] === null) return;
    const [row, column] = place(state);
    ways.forEach((way, action) => {
      if (!numbers && !values[action]) return;
      polygon(pen, facet(cell, [row, column], way, ways.length), shade(values[action]));
      if (numbers) Object.assign(pen, { strokeStyle: "#23233a18", lineWidth: 1 }).stroke();
    });
  });
  for (const state of path) {
    const [row, column] = place(state);
    disc(pen, (column + 0.5) * cell, (row + 0.5) * cell, (numbers ? 0.15 : 0.42) * cell, ON_PATH);
  }
  q.forEach((values, state) => {
    if (values[0] === null) return;
    const [row, column] = place(state);
    const [x, y] = [(column + 0.5) * cell, (row + 0.5) * cell];
    ways.forEach(([down, right], action) => {
      if (!numbers) return;
      const [isBest, size] = [
        action === arrows[state],
        Math.max(9.5, (ways.length === 4 ? 0.155 : 0.13) * cell),
      ];
      const label = brief(
        Number(values[action].toFixed(2)),
        cell < 130 && Math.abs(values[action]) < 100 ? 2 : 3,
      );
      text(
        pen,
        label,
        x + 0.31 * right * cell,
        y + 0.35 * down * cell,
        size,
        isBest ? INK : ASIDE,
        isBest ? 700 : 400,
        0.33 * cell,
      );
    });
    const mark = [...map.marks[row]][column];
    if (cell > 24 && !".F".includes(mark))
      text(pen, mark, x + 0.36 * cell, y - 0.34 * cell, 0.2 * cell, INK, 800);
    if (arrows[state] >= 0) arrow(pen, x, y, ways[arrows[state]], (numbers ? 0.22 : 0.6) * cell);
  });
  for (const state of wrong) flag(pen, cell, place(state));
  if (update) {
    polygon(pen, facet(cell, place(update.state), ways[update.action], ways.length), "#0000");
    Object.assign(pen, {
      strokeStyle: AGENT,
      lineWidth: Math.max(2, 0.04 * cell),
      lineJoin: "round",
    }).stroke();
  }
  runner(pen, cell, place(here), numbers ? 0.15 : 0.36);
}
