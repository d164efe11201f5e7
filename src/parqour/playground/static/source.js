// The world's text: typing in it, its mistakes, undoing and saving.

import { $, fill, h } from "./dom.js";
import { PAGE, latest, on, send } from "./link.js";

const PAUSE = 1000; // Milliseconds without typing, after which an undo stops.
const area = $("#text");
let [burst, typedAt] = [0, 0];

area.oninput = () => {
  burst += performance.now() > typedAt + PAUSE;
  typedAt = performance.now();
  send("type", { text: area.value, burst });
  showLines();
};

/** The textarea's own text is invisible. This copy lies under it, in colour. */
function showLines() {
  let inString = false;
  const line = (words, index) => {
    const parts = /^(\s*\[.*?\]+|\s*[^\s=#]+(?=\s*=))?((?:"[^"]*"|[^#])*)(.*)$/su.exec(words);
    const [, start = "", middle, comment] = parts;
    const coloured = [
      h("span", { className: start.includes("[") ? "heading" : "name" }, start),
      middle,
      h("span", { className: "comment" }, comment),
    ];
    const className = index + 1 === latest.problem?.line ? "faulty" : "";
    const element = h("div", { className }, inString ? words : coloured);
    if (words.split(/"""|'''/).length % 2 === 0) inString = !inString;
    return element;
  };
  fill($("#lines"), area.value.split("\n").map(line));
}

let fileName;
on("document", ({ text, typist, file, unsaved, on_disk, can_undo, can_redo }) => {
  if (typist !== PAGE && area.value !== text) {
    const { selectionStart, selectionEnd } = area;
    area.value = text;
    area.setSelectionRange(selectionStart, selectionEnd);
    showLines();
  }
  if (file !== fileName) $("#file").value = fileName = file;
  $("#undo").disabled = !can_undo;
  $("#redo").disabled = !can_redo;
  $("#saved").textContent = unsaved
    ? "● There are unsaved edits."
    : on_disk
      ? "✓ Saved."
      : "Save writes a file of your own.";
});

on("problem", (problem) => {
  const place = problem?.line ? `Line ${problem.line}: ` : "";
  Object.assign($("#problem"), {
    hidden: !problem?.message,
    textContent: `✗ ${place}${problem?.message}`,
  });
  showLines();
  if (document.activeElement !== area) $("#lines .faulty")?.scrollIntoView({ block: "nearest" });
});

function save(replace) {
  const warning = "The text has a mistake, so Parqour could not read the file. Save it anyway?";
  if (replace || !latest.problem?.message || confirm(warning))
    send("save", { name: $("#file").value, replace });
}
$("#undo").onclick = () => send("undo");
$("#redo").onclick = () => send("redo");
$("#saving").onsubmit = (event) => {
  event.preventDefault();
  save();
};
on("conflict", ({ message, digest }) => confirm(`${message} Replace it?`) && save(digest));

addEventListener("keydown", (event) => {
  if (latest.view?.name !== "build" || !(event.ctrlKey || event.metaKey)) return;
  const key = event.key.toLowerCase();
  if (key === "s") save();
  else if (key === "z" || key === "y") send(key === "y" || event.shiftKey ? "redo" : "undo");
  else return;
  event.preventDefault();
});
