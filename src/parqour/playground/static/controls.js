// The controls for a world's size, sections, rewards and rules.

import { $, button, h, rebuild } from "./dom.js";
import { latest, send } from "./link.js";

const unfolded = new Set(); // Sections, by index.
const labelled = (label, input) => h("label", {}, label, input);
const heading = (words) => h("h2", {}, words);

export function showControls({ maps, sections, types, actions, rewards, rules }) {
  const sizes = maps.map(({ section, rows }) => [section, rows.length, [...rows[0]].length]);
  rebuild($("#size"), sizes, () =>
    sizes.flatMap((size, index) => sizeFields(...size, sizes.length, index)),
  );
  // Values are left out, as building the controls again would swallow the click that left one.
  const shape = JSON.stringify([sections, actions?.all, rewards, rules], (key, value) =>
    key === "value" ? isNaN(value) : value,
  );
  rebuild($("#controls"), shape, () => [
    ...(sections ? [heading("Sections"), ...sections.map(sectionBox), adder(types)] : []),
    ...(actions ? [heading("Actions"), actionBoxes(actions.all)] : []),
    ...(rewards ? [heading("Rewards"), fields(rewards), heading("Rules"), fields(rules)] : []),
    !rewards && h("p", { className: "aside" }, "To change this kind of world, edit its text."),
  ]);
  const all = [
    ...(sections ?? []).flatMap((one) => one.fields),
    ...(rewards ?? []),
    ...(rules ?? []),
  ];
  for (const input of $("#controls").querySelectorAll("[name]")) {
    const field = all.find((one) => String(one.path) === input.name);
    if (field) input.value = field.value || field.default;
    else input.checked = actions.chosen.includes(input.value);
  }
}

function sizeFields(section, rows, columns, count, index) {
  const field = (label, name, value) => {
    const onchange = ({ target }) => {
      if (target.reportValidity())
        send("resize", { section, rows, columns, [name]: target.valueAsNumber });
    };
    return labelled(
      label,
      h("input", { type: "number", min: 1, max: 140, required: true, value, onchange }),
    );
  };
  const tall = field(section === null ? "Rows" : `Rows in section ${section + 1}`, "rows", rows);
  return index === count - 1 ? [tall, field("Columns", "columns", columns)] : [tall];
}

function fields(list) {
  const control = ({ path, value, choices, step, default: usual }) => {
    const onchange = ({ target }) => send("set", { path, value: target.value });
    if (!choices) {
      const type = isNaN(value || usual) ? "text" : "number";
      return h("input", { name: path, type, step, placeholder: "default", onchange });
    }
    const options = [...(usual ? [] : [""]), ...choices];
    return h(
      "select",
      { name: path, onchange },
      options.map((one) => h("option", { value: one }, one || "default")),
    );
  };
  return h(
    "div",
    { className: "fields" },
    list.map((one) => labelled(one.label, control(one))),
  );
}

function sectionBox({ type, fields: own }, section, all) {
  const move = (sign, words, to, disabled) =>
    button(sign, () => send("move_section", { section, to }), {
      "aria-label": `${words} section ${section + 1}`,
      title: words,
      disabled,
    });
  const ontoggle = ({ target }) => unfolded[target.open ? "add" : "delete"](section);
  return h(
    "div",
    { className: "section" },
    h(
      "details",
      { open: unfolded.has(section), ontoggle },
      h("summary", {}, `${section + 1} ${type}`),
      fields(own),
    ),
    h(
      "div",
      { className: "order" },
      move("↑", "Move up", section - 1, section === 0),
      move("↓", "Move down", section + 1, section === all.length - 1),
      move("✕", "Remove", null, all.length === 1),
    ),
  );
}

function adder(types) {
  const options = Object.entries(types).map(([type, title]) => h("option", { title }, type));
  const select = h(
    "select",
    { "aria-label": "Type of section to add", style: { flex: 1 } },
    options,
  );
  select.value = "drawn";
  const add = () => {
    unfolded.add(latest.document.outline.sections.length);
    send("add_section", { type: select.value });
  };
  return h("div", { className: "row" }, select, button("+ Add", add));
}

function actionBoxes(names) {
  const onchange = ({ target }) => {
    const others = latest.document.outline.actions.chosen.filter((name) => name !== target.value);
    send("set", { path: ["actions"], value: target.checked ? [...others, target.value] : others });
  };
  const box = (value) =>
    h("label", {}, h("input", { type: "checkbox", name: "action", value, onchange }), value);
  return h("div", { className: "checks" }, names.map(box));
}
