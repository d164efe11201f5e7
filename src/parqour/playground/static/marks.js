// What is drawn on a board. A cell is [row, column], and a way is [down, right].

import { AGENT, INK, WRONG } from "./colours.js";

const RETURNED = 2; // A route's third number, where a fall brought it there.

export function text(pen, words, x, y, size, colour, weight = 400, widest = undefined) {
  pen.font = `${weight} ${size}px system-ui, sans-serif`;
  Object.assign(pen, { fillStyle: colour, textAlign: "center", textBaseline: "middle" });
  pen.fillText(words, x, y + 0.05 * size, widest);
}

export function polygon(pen, points, colour) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.closePath();
  pen.fillStyle = colour;
  pen.fill();
}

export function disc(pen, x, y, radius, colour) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

export function arrow(pen, x, y, [down, right], length, colour = INK) {
  if (!down && !right) return disc(pen, x, y, 0.2 * length, colour);
  const half = [
    [-0.5, 0.1],
    [0.02, 0.1],
    [0.02, 0.34],
    [0.5, 0],
  ];
  const outline = [...half, ...half.map(([along, out]) => [along, -out]).reverse()];
  const [sine, cosine] = [down, right].map((part) => (length * part) / Math.hypot(down, right));
  const turned = ([along, out]) => [
    x + along * cosine - out * sine,
    y + along * sine + out * cosine,
  ];
  polygon(pen, outline.map(turned), colour);
}

export function route(pen, cell, cells, colour, dashed = false) {
  if (!cells) return;
  const width = Math.max(2, Math.min(7, 0.13 * cell));
  pen.save();
  Object.assign(pen, { lineCap: "round", lineJoin: "round" });
  pen.beginPath();
  cells.forEach(([row, column, move], step) => {
    const [rowBefore, columnBefore] = cells[Math.max(0, step - 1)];
    const far = Math.max(Math.abs(row - rowBefore), Math.abs(column - columnBefore)) > 3;
    const skips = move === RETURNED || (move === undefined && far);
    // It stops short at both ends, so as not to hide the start's and the goal's letters.
    const inner = step === 0 ? cells[1] : step === cells.length - 1 && !skips && cells[step - 1];
    const [down, right] = [row, column].map((at, axis) =>
      inner ? 0.4 * Math.sign(inner[axis] - at) : 0,
    );
    pen[skips ? "moveTo" : "lineTo"]((column + 0.5 + right) * cell, (row + 0.5 + down) * cell);
  });
  if (dashed) pen.setLineDash([1.2 * width, 2 * width]);
  for (const [strokeStyle, lineWidth] of [
    [dashed ? "#0000" : "white", width + 2],
    [colour, width],
  ]) {
    Object.assign(pen, { strokeStyle, lineWidth, globalAlpha: 0.85 }).stroke();
  }
  pen.restore();
}

/** Frame a cell, and put a cross in its corner for those who cannot tell red. */
export function flag(pen, cell, [row, column]) {
  const [x, y, width] = [column * cell, row * cell, Math.max(1.5, 0.035 * cell)];
  Object.assign(pen, { strokeStyle: WRONG, lineWidth: width });
  pen.strokeRect(x + width, y + width, cell - 2 * width, cell - 2 * width);
  if (cell > 24) text(pen, "✗", x + 0.15 * cell, y + 0.16 * cell, 0.22 * cell, WRONG, 800);
}

export function runner(pen, cell, [row, column], size = 0.36) {
  const [x, y, radius] = [(column + 0.5) * cell, (row + 0.5) * cell, Math.max(5, size * cell)];
  disc(pen, x, y, radius + 1.5, "white");
  disc(pen, x, y, radius, AGENT);
  for (const side of [-0.35, 0.35]) {
    disc(pen, x + side * radius, y - 0.15 * radius, 0.28 * radius, "white");
    disc(pen, x + side * radius, y - 0.15 * radius, 0.13 * radius, INK);
  }
}

/** Return the corners of an action's part of a cell: a triangle of four, or else a ninth. */
export function facet(cell, [row, column], [down, right], actions) {
  const corners =
    actions === 4
      ? [
          [0, 0],
          [right - down, down - right],
          [right + down, down + right],
        ]
      : [
          [-1, -1],
          [1, -1],
          [1, 1],
          [-1, 1],
        ].map(([x, y]) => [(2 * right + x) / 3, (2 * down + y) / 3]);
  return corners.map(([x, y]) => [(column + 0.5 + x / 2) * cell, (row + 0.5 + y / 2) * cell]);
}
