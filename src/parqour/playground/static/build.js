// Building: the map that is painted, and what the solver makes of it.

import { Board } from "./board.js";
import { BEST, inkOn } from "./colours.js";
import { showControls } from "./controls.js";
import { $, fill, h, rebuild } from "./dom.js";
import { latest, on, send, tell } from "./link.js";
import { flag, route } from "./marks.js";

const PAINT_HINT = "Choose a brush, then click or drag on the map.";
const GENERATED_HINT =
  "These sections are generated afresh for each layout. To paint, add a drawn one.";
let [brush, stroke] = ["#", 0];

const board = new Board(
  $("#build-board"),
  "The map. Arrow keys move the brush, and Space paints.",
  { paint, describe: (row, column) => `row ${row}, column ${column}` },
);

const firstRow = (section) => latest.scene.sections?.[section]?.first ?? 0;

function paint(cells, isNewStroke) {
  stroke += isNewStroke;
  let painted = false;
  for (const { section, rows } of latest.scene.maps) {
    const within = cells.map(([row, column]) => [row - firstRow(section), column]);
    const own = within.filter(([row]) => row in rows);
    if (own.length) send("paint", { section, cells: own, mark: brush, stroke });
    painted ||= own.length;
  }
  const text = latest.scene.sections
    ? GENERATED_HINT
    : "This map is not in the text, so it cannot be painted.";
  if (isNewStroke && !painted) tell("notice", { text });
}

/** Return the last good map, with any cells that have since been painted, even by mistake. */
function paintedMap({ board, maps, palette }) {
  const colours = board.colours.map((line) => [...line]);
  const marks = board.marks.map((line) => [...line]);
  for (const { section, rows } of maps) {
    const now = latest.document?.outline?.maps.find((one) => one.section === section)?.rows;
    const fits = now?.length === rows.length && now.every((line) => line.length === rows[0].length);
    (fits ? now : rows).forEach((line, index) => {
      const [row, before] = [firstRow(section) + index, [...rows[index]]];
      [...line].forEach((mark, column) => {
        const colour = palette.find((one) => one.mark === mark)?.colour ?? "#ffffff";
        if (mark !== before[column]) colours[row][column] = colour;
        if (mark !== "." || mark !== before[column]) marks[row][column] = mark;
      });
    });
  }
  return { ...board, colours, marks };
}

on("scene document verdict problem", () => {
  const { scene, verdict, problem } = latest;
  if (!scene?.board) return board.show(null);
  const bands = scene.sections?.map((one, index) => ({
    ...one,
    label: `${index + 1} ${one.type}`,
  }));
  const overlay = (pen, cell) => {
    if (problem?.message || !verdict) return;
    route(pen, cell, verdict.cells, BEST);
    for (const finding of verdict.findings ?? [])
      finding.cells.forEach((at) => flag(pen, cell, at));
  };
  board.show(paintedMap(scene), overlay, bands);
});

on("scene", (scene) => {
  const palette = scene?.maps.length ? scene.palette : [];
  $("#beside").hidden = scene?.kind !== "course";
  $("#painting").hidden = !scene?.palette.length;
  $("#paint-hint").textContent = palette.length ? PAINT_HINT : GENERATED_HINT;
  if (!palette.some((one) => one.mark === brush)) brush = "#";
  rebuild($("#palette"), palette, () => palette.map(brushButton));
});

function brushButton({ mark, name, about = name, colour }) {
  const style = { background: colour, color: inkOn(colour) };
  return h(
    "label",
    { title: about },
    h("input", {
      type: "radio",
      name: "brush",
      checked: mark === brush,
      onchange: () => (brush = mark),
    }),
    h("span", { className: "swatch", style, "aria-hidden": true }, mark),
    name,
  );
}

on("verdict problem", () => {
  const { verdict, problem } = latest;
  for (const part of [$("#verdict"), $("#findings")]) {
    part.classList.toggle("stale", Boolean(problem?.message || verdict?.working));
  }
  if (verdict?.working) return;
  const figure = (name, value, about) =>
    h(
      "div",
      {},
      h("p", {}, `${name} `, h("b", {}, value)),
      h("p", { className: "aside", title: about }, about),
    );
  fill(
    $("#verdict"),
    verdict && figure("Optimum", verdict.optimum ?? "unknown", verdict.about ?? ""),
    verdict?.route && figure("Best route, in blue:", verdict.route, verdict.actions),
  );
  fill(
    $("#findings"),
    verdict?.findings?.map(({ message }) => h("p", { className: "finding" }, `⚠ ${message}`)),
    verdict?.findings?.length === 0 &&
      !problem?.message &&
      h("p", {}, "✓ The check found no fault in the map or its rewards."),
    verdict?.notes.map((note) => h("p", { className: "aside" }, note)),
  );
});

on("document", ({ outline }) => {
  $("#controls").inert = $("#size").inert = !outline;
  if (outline) showControls(outline);
});

// A file that has never been read has no controls, and those in the page are another world's.
on("document scene", () => {
  $("#controls").style.visibility = latest.document?.outline || latest.scene ? "" : "hidden";
});
