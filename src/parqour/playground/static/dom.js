// Making elements. Text only ever goes in as text.

export const $ = (selector, root = document) => root.querySelector(selector);

/** Return an element. Properties with a dash in their names are set as attributes. */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  fill(element, ...children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((one) => one || one === 0));
}

export const button = (label, onclick, more = {}) =>
  h("button", { type: "button", onclick, ...more }, label);

/** Build an element's contents again if `data` has changed, and keep the keyboard's place in it. */
export function rebuild(element, data, build) {
  const key = JSON.stringify(data);
  if (element.builtFrom === key) return;
  element.builtFrom = key;
  const controls = () => [...element.querySelectorAll("input, select, button, summary")];
  const place = controls().indexOf(document.activeElement);
  fill(element, build());
  controls()[place]?.focus({ preventScroll: true });
}

export function showFigures(element, figures) {
  const one = ([label, value]) =>
    h("div", {}, h("b", {}, value), h("span", { className: "aside" }, label));
  fill(element, Object.entries(figures).map(one));
}

/** Return a slider over `values`, and a function that shows the server's value in it. */
export function slider(label, values, changed, words = String) {
  const shown = h("b");
  const input = h("input", { type: "range", min: 0, max: values.length - 1, "aria-label": label });
  let movedAt = -Infinity;
  input.oninput = () => {
    movedAt = performance.now();
    changed(values[input.value]);
  };
  function show(value) {
    shown.textContent = words(value);
    input.setAttribute("aria-valuetext", words(value));
    if (performance.now() < movedAt + 500) return;
    const gaps = values.map((one) => (one === value ? -1 : Math.abs(one - value)));
    input.value = gaps.indexOf(Math.min(...gaps));
  }
  return [h("label", {}, label, input, shown), show];
}

export const hundredths = (first) =>
  Array.from({ length: 101 - first }, (_, index) => (first + index) / 100);

/** Write a number with so many significant digits. */
export function brief(value, digits = 3) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const options = { maximumSignificantDigits: digits, useGrouping: false };
  if (size >= 10 ** Math.max(digits, 4)) options.notation = "compact";
  else if (size && size < 10 ** -(digits + 1)) return value.toExponential(0).replace("-", "−");
  return (value + 0).toLocaleString("en", options).replace("-", "−");
}

/** Whether a key press belongs to the control that has the focus. */
export function isForControl({ target, key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey) return true;
  if (target.matches("button, summary, [type=checkbox]")) return key === "Enter";
  return target.matches("input, select, textarea");
}

/** Size a canvas's pixels to its box, and return a cleared context with the box's size. */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
  }
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  return { pen, width, height, rem };
}
