// The header, the notices and the 3-D frames, which all views share.

import "./home.js";
import "./build.js";
import "./source.js";
import "./sweep.js";
import "./learn.js";
import "./train.js";
import "./play.js";
import "./review.js";
import { $, button, h, rebuild } from "./dom.js";
import { connect, latest, on, send } from "./link.js";

const VIEWS_OF = { grid: ["sweep", "drive", "learn"], course: ["train", "play"] };
const tabs = [...document.querySelectorAll("nav button")];
for (const tab of tabs) tab.onclick = () => send("view", { name: tab.dataset.view });

on("view scene document run training", () => {
  const { view, scene, run, training } = latest;
  const offered = ["home", view?.name, ...(VIEWS_OF[scene?.kind] ?? [])];
  offered.push(latest.document && "build", training && "train", run?.name && "review");
  for (const tab of tabs) {
    const name = tab.dataset.view;
    tab.hidden = !offered.includes(name);
    tab.setAttribute("aria-current", name === view?.name);
    $(`#${name}`).hidden = name !== view?.name;
  }
  $("#title").textContent = scene?.title ?? "";
});

on("view problem", () => {
  const usesWorld = Object.values(VIEWS_OF).flat().includes(latest.view?.name);
  $("#outdated").hidden = !(usesWorld && latest.problem?.message);
});

on("busy", ({ text }) => Object.assign($("#busy"), { textContent: text, hidden: !text }));

let noticeEnds;
on("notice", ({ text, bad }) => {
  Object.assign($("#notice"), { textContent: text, hidden: false, className: bad ? "alarm" : "" });
  clearTimeout(noticeEnds);
  noticeEnds = setTimeout(() => ($("#notice").hidden = true), 2500 + 50 * text.length);
});

let drawing = false;
on("frame", async () => {
  if (drawing) return;
  drawing = true;
  for (let drawn; drawn !== latest.frame;) {
    const image = await createImageBitmap((drawn = latest.frame));
    const canvas = $(`#${latest.view?.name} .frame`);
    if (!canvas) continue;
    if (canvas.width !== image.width)
      Object.assign(canvas, { width: image.width, height: image.height });
    canvas.getContext("bitmaprenderer").transferFromImageBitmap(image);
    canvas.dataset.frames = Number(canvas.dataset.frames ?? 0) + 1;
  }
  drawing = false;
});

on("scene", (scene) => {
  const layout = scene?.layout ?? null;
  const go = (number) => send("layout", { number: Math.max(0, Math.floor(number)) });
  const input = () =>
    h("input", {
      type: "number",
      min: 0,
      value: layout,
      onchange: ({ target }) => go(target.value),
    });
  for (const pager of document.querySelectorAll(".layouts")) {
    pager.hidden = layout === null;
    rebuild(pager, layout, () => [
      button("◀", () => go(layout - 1), { "aria-label": "Previous layout", disabled: !layout }),
      h(
        "label",
        { title: "Each number gives another random layout of this course." },
        "Layout ",
        input(),
      ),
      button("▶", () => go(layout + 1), { "aria-label": "Next layout" }),
    ]);
  }
});

connect();
