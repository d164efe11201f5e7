// The first screen: the worlds and runs that can be opened.

import { $, button, fill, h, rebuild } from "./dom.js";
import { latest, on, send } from "./link.js";

const BLANK = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg'/%3E";
const cards = new Map();

function open(source, name) {
  const question = "The world that is open has edits that are not saved. Discard them?";
  if (!latest.document?.unsaved || confirm(question)) send("open", { source, name });
}

on("gallery", (gallery) => {
  for (const { source, name, title, group, picture } of gallery.cards) {
    if (!cards.has(name)) {
      const [image, label] = [h("img", { alt: "" }), `${source === "new" ? "+ " : ""}${title}`];
      const card = button(label, () => open(source, name));
      if (group !== "others") {
        card.className = `card ${source}`;
        fill(card, image, h("span", {}, label));
      }
      $(`#${group}`).append(card);
      cards.set(name, image);
    }
    if (cards.get(name).src !== picture) cards.get(name).src = picture ?? BLANK;
  }
});

on("files", (files) => {
  const list = (title, source, names) => {
    const buttons = names.map((name) => button(name, () => open(source, name)));
    return names.length ? [h("h3", {}, title), h("div", { className: "row" }, buttons)] : [];
  };
  rebuild($("#own"), files, () => [
    ...list("Your worlds", "file", files.worlds),
    ...list("Your runs", "run", files.runs),
  ]);
});
