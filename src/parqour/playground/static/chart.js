// A small line chart that is drawn again as its curves grow.

import { ASIDE, BEST, INK } from "./colours.js";
import { brief, h, surface } from "./dom.js";
import { disc, text } from "./marks.js";

export class Chart {
  constructor(holder, options) {
    this.canvas = h("canvas", { role: "img" });
    this.options = options;
    holder.append(this.canvas);
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
  }

  /** Each curve has `points` of [x, y], a `colour` and maybe a `dash`. `best` is a level to mark. */
  show(title, curves, best = null) {
    this.canvas.setAttribute("aria-label", title);
    const known = (curve) => ({ ...curve, points: curve.points.filter(([, y]) => y !== null) });
    Object.assign(this, { title, best, curves: curves.map(known) });
    this.#draw();
  }

  #draw() {
    if (!this.curves || !this.canvas.clientWidth) return;
    const { pen, width, height, rem } = surface(this.canvas);
    const { across, logarithmic } = this.options;
    const write = (words, x, y, align, colour = ASIDE, weight = 400) => {
      pen.font = `${weight} ${0.85 * rem}px system-ui, sans-serif`;
      const shift = (align * pen.measureText(words).width) / 2;
      text(pen, words, x + shift, y, 0.85 * rem, colour, weight);
    };
    write(this.title, 0, 0.7 * rem, 1, INK, 700);
    const points = this.curves.flatMap((curve) => curve.points);
    const [left, right, top, bottom] = [3.2 * rem, width - rem, 1.8 * rem, height - 1.3 * rem];
    const last = Math.max(10, ...points.map(([x]) => x));
    const levels = [...points.map(([, y]) => y), this.best ?? points[0]?.[1] ?? 0];
    const xs = logarithmic ? powerAxis(1, last, Math.log) : linearAxis(0, last);
    const [low, high] = [Math.min(...levels), Math.max(...levels)];
    const ys =
      logarithmic && high - low > 30 ? powerAxis(low, high, squashed) : linearAxis(low, high);
    const x = (value) => left + (right - left) * xs.share(value);
    const y = (value) => bottom - (bottom - top) * ys.share(value);

    let written = Infinity;
    for (const tick of ys.ticks) {
      if (written - y(tick) < rem) continue;
      written = y(tick);
      pen.fillStyle = "#e9e6f3";
      pen.fillRect(left, written, right - left, 1);
      write(brief(tick), left - 0.3 * rem, written, -1);
    }
    for (const tick of xs.ticks) write(brief(tick, 2), x(tick), height - 0.6 * rem, 0);
    write(`by ${across}`, right, 0.7 * rem, -1);
    if (this.best !== null) {
      pen.fillStyle = BEST;
      pen.fillRect(left, y(this.best) - 0.75, right - left, 1.5);
      write(
        "optimum",
        left + 0.2 * rem,
        y(this.best) + (y(this.best) < bottom - rem ? 0.6 : -0.6) * rem,
        1,
        BEST,
      );
    }
    for (const { points, colour, dash = [] } of this.curves) {
      pen.beginPath();
      for (const point of points) pen.lineTo(x(point[0]), y(point[1]));
      pen.setLineDash(dash);
      Object.assign(pen, { strokeStyle: colour, lineWidth: 2, lineJoin: "round" }).stroke();
      if (points.length) disc(pen, x(points.at(-1)[0]), y(points.at(-1)[1]), 3, colour);
    }
  }
}

const squashed = (value) => Math.sign(value) * Math.log1p(Math.abs(value));

function linearAxis(low, high) {
  if (high === low) [low, high] = high > 0 ? [0, high] : [low, low + 1];
  const power = 10 ** Math.floor(Math.log10((high - low) / 2));
  const step = power * [1, 2, 5, 10].find((times) => (high - low) / (times * power) <= 5);
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) ticks.push(count * step);
  return { ticks, share: (value) => (value - low) / (high - low) };
}

function powerAxis(low, high, scale) {
  const powers = Array.from({ length: 13 }, (_, power) => 10 ** power);
  const times = scale(high) - scale(low) < 4 ? [1, 2, 5] : [1];
  const sizes = powers.flatMap((power) => times.map((one) => one * power));
  const all = [...sizes.map((size) => -size).reverse(), 0, ...sizes];
  const ticks = all.filter((tick) => tick >= low && tick <= high);
  return { ticks, share: (value) => (scale(value) - scale(low)) / (scale(high) - scale(low)) };
}
