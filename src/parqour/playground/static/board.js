// A map from above, with whatever a view lays over it. The pointer and the keyboard pick cells.

import { ASIDE, INK, inkOn } from "./colours.js";
import { brief, h, surface } from "./dom.js";
import { text } from "./marks.js";

const LARGEST_CELL = 9; // In rem.
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class Board {
  /** `paint(cells, isNewStroke)` makes it paintable. `describe(row, column)` words a cell. */
  constructor(holder, label, { paint, describe } = {}) {
    this.canvas = h("canvas", { role: "img", "aria-label": label });
    this.readout = h("output");
    Object.assign(this, { paint, describe });
    holder.append(this.canvas, this.readout);
    holder.classList.toggle("paintable", Boolean(paint));
    new ResizeObserver(() => this.redraw()).observe(holder);
    this.canvas.onpointermove = (event) => this.#point(event);
    this.canvas.onpointerleave = this.canvas.onblur = () => this.#moveCursor(null);
    if (paint) {
      Object.assign(this.canvas, { tabIndex: 0, role: "application" });
      this.canvas.onpointerdown = (event) => this.#point(event);
      this.canvas.onkeydown = (event) => this.#press(event);
    }
  }

  /** `overlay(pen, cell)` draws with the origin at the map's corner. `bands` label some rows. */
  show(map, overlay = () => {}, bands = []) {
    Object.assign(this, { map, overlay, bands });
    this.redraw();
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      if (this.canvas.clientWidth) this.#draw();
    });
  }

  #draw() {
    const { pen, width, height, rem } = surface(this.canvas);
    this.readout.textContent = "";
    if (!this.map) return;
    const { colours, marks, rewards = {}, wind = [] } = this.map;
    const [rows, columns] = [colours.length, colours[0].length];
    const [side, foot] = [this.bands.length ? 1.3 * rem : 0, wind.length ? 1.6 * rem : 0];
    const room = Math.min((width - side) / columns, (height - foot) / rows, LARGEST_CELL * rem);
    const cell = (this.cell = room > 8 ? Math.floor(room) : room);
    this.left = Math.floor((width + side - cell * columns) / 2);
    this.top = Math.floor((height - foot - cell * rows) / 2);
    this.canvas.dataset.geometry = [this.left, this.top, cell];
    pen.translate(this.left, this.top);

    const gap = cell > 8 ? 1 : 0;
    pen.fillStyle = "#d5d1de";
    pen.fillRect(0, 0, cell * columns, cell * rows);
    colours.forEach((line, row) => {
      const characters = [...marks[row]];
      line.forEach((colour, column) => {
        const [x, y, mark] = [column * cell, row * cell, characters[column]];
        pen.fillStyle = colour;
        pen.fillRect(x + gap / 2, y + gap / 2, cell - gap, cell - gap);
        if (".F".includes(mark) || cell < 9) return;
        const pays = mark in rewards && cell > 30;
        const size = pays ? 0.3 * cell : Math.max(0.42 * cell, Math.min(12, 0.85 * cell));
        pen.globalAlpha = mark === "#" ? 0.4 : 1;
        text(pen, mark, x + cell / 2, y + cell * (pays ? 0.35 : 0.5), size, inkOn(colour), 700);
        pen.globalAlpha = 1;
        const reward = pays && (rewards[mark] > 0 ? "+" : "") + brief(rewards[mark]);
        if (pays) text(pen, reward, x + cell / 2, y + 0.68 * cell, 0.26 * cell, inkOn(colour), 600);
      });
    });
    wind.forEach((push, column) => {
      const label = push ? `${push > 0 ? "↑" : "↓"}${Math.abs(push)}` : "";
      text(
        pen,
        label,
        (column + 0.5) * cell,
        rows * cell + foot / 2,
        Math.min(rem, cell / 2),
        ASIDE,
      );
    });
    this.bands.forEach((band) => this.#drawBand(pen, band, columns, rem));
    this.overlay(pen, cell);
    const [row, column] = this.cursor ?? [];
    if (row < rows && column < columns) {
      Object.assign(pen, { strokeStyle: INK, lineWidth: 2 });
      pen.strokeRect(column * cell + 1, row * cell + 1, cell - 2, cell - 2);
      this.readout.textContent = this.describe?.(row, column) ?? "";
    }
  }

  #drawBand(pen, { label, first, last }, columns, rem) {
    const [top, length] = [first * this.cell, (last + 1 - first) * this.cell];
    pen.fillStyle = INK;
    if (first) pen.fillRect(-1.2 * rem, top - 0.5, 1.2 * rem + columns * this.cell, 1);
    pen.save();
    pen.translate(-0.65 * rem, top + length / 2);
    pen.rotate(-Math.PI / 2);
    const fits = 0.45 * rem * label.length < length;
    if (length > rem) text(pen, fits ? label : label.split(" ")[0], 0, 0, 0.85 * rem, ASIDE, 600);
    pen.restore();
  }

  #moveCursor(cursor) {
    this.cursor = cursor;
    this.redraw();
  }

  #holds([row, column]) {
    return this.map?.colours[row]?.[column] !== undefined;
  }

  #point(event) {
    const from = this.cursor;
    const places = [event.offsetY - this.top, event.offsetX - this.left];
    const here = places.map((place) => Math.floor(place / this.cell));
    const begins = event.type === "pointerdown";
    if (!begins && String(here) === String(from)) return;
    this.#moveCursor(this.#holds(here) ? here : null);
    if (!(this.paint && this.cursor && event.buttons === 1)) return;
    this.paint(begins || !from ? [here] : cellsBetween(from, here), begins);
  }

  #press(event) {
    const here = this.cursor ?? [0, 0];
    if (event.key in STEPS) {
      const there = here.map((place, axis) => place + STEPS[event.key][axis]);
      this.#moveCursor(this.cursor && this.#holds(there) ? there : here);
      if (event.shiftKey) this.paint([this.cursor], false);
    } else if (event.key === " " || event.key === "Enter") {
      this.#moveCursor(here);
      this.paint([here], true);
    } else return;
    event.preventDefault();
  }
}

/** A quick drag skips cells, and the stroke must not. */
function cellsBetween(from, to) {
  const steps = Math.max(...to.map((place, axis) => Math.abs(place - from[axis])));
  return Array.from({ length: steps }, (_, step) =>
    from.map((place, axis) => Math.round(place + ((to[axis] - place) * (step + 1)) / steps)),
  );
}
