// One update, with its numbers filled in.

import { brief, fill, h } from "./dom.js";

// Each agent's name, what stands in its target, and what else it does with the step.
export const AGENTS = {
  q: ["Q-learning", "max Q(s′)"],
  sarsa: ["SARSA", "Q(s′, a′)"],
  "expected-sarsa": ["Expected SARSA", "E[Q(s′, a′)]"],
  "double-q": [
    "Double Q",
    "Q₂(s′, argmax Q(s′))",
    "Q is one of two tables; the map shows their mean.",
  ],
  "q-lambda": ["Q(λ)", "max Q(s′)", "The change also spreads back along the trace."],
  "dyna-q": ["Dyna-Q", "max Q(s′)", "Then it replays remembered steps."],
};

const part = (className, words) => h("span", { className }, words);
const signed = (value) => (value < 0 ? `(${brief(value, 4)})` : brief(value, 4));

export function showWorking(element, { agent, update }, map, waiting) {
  const [, target, also = ""] = AGENTS[agent];
  const equation = (old, alpha, reward, gamma, next, again) => [
    ...[part("old", old), ` + ${alpha} (`, part("reward", reward), ` + ${gamma} `],
    ...[part("next", next), " − ", part("old", again), ")"],
  ];
  const rule = h("p", {}, part("new", "Q(s, a)"), " ← ", equation("Q", "α", "r", "γ", target, "Q"));
  if (!update) return fill(element, rule, h("p", { className: "aside" }, waiting));
  const { before, alpha, reward, gamma, next_value: next, after, terminated } = update;
  const columns = map.colours[0].length;
  const place = (state) => `(${Math.floor(state / columns)},${state % columns})`;
  const action = Object.keys(map.ways)[update.action];
  const numbers = [
    brief(before, 4),
    `${alpha} ×`,
    brief(reward, 4),
    `${gamma} ×`,
    signed(next),
    signed(before),
  ];
  const ending = terminated ? " The episode ends, so the next value is 0." : "";
  fill(
    element,
    rule,
    h(
      "p",
      {},
      part("new", `Q(${place(update.state)}, ${action})`),
      " ← ",
      equation(...numbers),
      " = ",
      part("new", brief(after, 4)),
    ),
    h(
      "p",
      { className: "aside" },
      `From ${place(update.state)}, ${action} led to ${place(update.next_state)}, with reward ${brief(reward, 4)}.${ending} ${also}`,
    ),
  );
}
