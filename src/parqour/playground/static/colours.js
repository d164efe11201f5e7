export const [INK, ASIDE, AGENT, BEST, WRONG] = [
  "#23233a",
  "#5c5c74",
  "#e8336f",
  "#0b8fc7",
  "#d7263d",
];
const [NEUTRAL, HIGH, LOW] = [
  [246, 243, 236],
  [112, 190, 240],
  [244, 150, 90],
];

/** Return white or ink, whichever can be read on a colour. */
export function inkOn(hex) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 140 ? "white" : INK;
}

/** Return a function from a value to a colour: blue above zero, and orange below. */
export function shading(values) {
  const sizes = values
    .filter(Boolean)
    .map(Math.abs)
    .sort((a, b) => a - b);
  // A few cliffs must not wash out all the rest.
  const full = sizes[Math.floor(0.9 * sizes.length)] ?? 1;
  const least = Math.min(sizes[0] ?? 0, 0.9 * full);
  const strength = (size) => Math.min(1, (size - least) / (full - least));
  return (value) => {
    const [end, share] = [value > 0 ? HIGH : LOW, value && 0.2 + 0.8 * strength(Math.abs(value))];
    return `rgb(${NEUTRAL.map((part, index) => part + share * (end[index] - part))})`;
  };
}
