// Stepping through a run's worst layouts.

import { Board } from "./board.js";
import { AGENT, BEST } from "./colours.js";
import { $, brief, button, fill, h, isForControl, rebuild } from "./dom.js";
import { latest, on, send } from "./link.js";
import { flag, route, runner } from "./marks.js";

const board = new Board($("#review .board"), "The map, with the agent's route and a best one");
const go = (step) => send("go", { step: Math.max(0, step) });
const slip = button("Where it lost most", () => go(latest.review.slip), { className: "main" });
$("#step").oninput = ({ target }) => go(target.valueAsNumber);
fill(
  $("#review .transport"),
  button("◀", () => go(latest.review.step - 1), { "aria-label": "Previous step" }),
  button("▶", () => go(latest.review.step + 1), { "aria-label": "Next step" }),
  slip,
);

addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by && latest.view?.name === "review" && latest.review && !isForControl(event))
    go(latest.review.step + by);
});

on("run", ({ name }) => ($("#run-name").textContent = name));

on("review", (review) => {
  $("#stepping").hidden = $("#review .pictures").hidden = !review?.cases.length;
  $("#run-verdict").textContent = review?.verdict ?? "";
  $("#story").textContent = review?.why_none ?? review?.story ?? "";
  const choice = ({ name, regret }, index) =>
    button([name, h("span", {}, regret)], () => send("choose", { case: index }), {
      "aria-pressed": index === review.case,
      title: `Regret ${regret}`,
    });
  rebuild($("#cases"), [review?.cases, review?.case], () => review?.cases.map(choice));
  if (review?.cases.length) showStep(review);
});

function showStep(review) {
  const { step, losses, actions, planes, gammas } = review;
  board.show(review.board, (pen, cell) => {
    route(pen, cell, review.route, AGENT);
    route(pen, cell, review.best_route, BEST, true);
    if (review.route && review.slip !== null) flag(pen, cell, review.route[review.slip]);
    if (review.route) runner(pen, cell, review.route[step]);
  });
  slip.disabled = review.slip === null;
  $("#step-name").textContent = `Step ${step + 1} of ${losses.length}`;
  Object.assign($("#step"), { max: losses.length - 1, value: step });
  const most = Math.max(...losses) || 1;
  const bar = (loss, index) => {
    const element = h("div", { className: index === step ? "now" : "", onclick: () => go(index) });
    element.style.setProperty(
      "--loss",
      `${loss === 0 ? 0 : Math.max(5, (100 * (loss ?? most)) / most)}%`,
    );
    return element;
  };
  fill($("#losses"), losses.some((loss) => loss !== 0) && losses.map(bar));

  const cells = (tag, ...texts) => texts.map((one) => h(tag, {}, one));
  const row = ({ name, q, best_q, chosen, is_best }) =>
    h(
      "tr",
      { className: chosen ? "chosen" : "" },
      cells("th", name),
      cells("td", `${chosen ? "▶ " : ""}${q}`, `${is_best ? "★ " : ""}${best_q}`),
    );
  fill($("#values"), h("tr", {}, cells("th", "Action", "Agent's Q", "Q*")), actions.map(row));
  const lost = losses[step] === null ? "leaves no way to finish" : `loses ${brief(losses[step])}`;
  const ending = step === losses.length - 1 ? review.ending : "";
  const scale =
    Math.abs(gammas[0] - gammas[1]) < 1e-6
      ? ""
      : `The agent's own discount is ${brief(gammas[0], 4)}, and the world's is ${gammas[1]}, so compare the order of its values more than their size.`;
  $("#about-values").textContent =
    `▶ is its choice, which gets a reward of ${review.reward} and ${lost}. ★ marks a best action. ${ending} ${scale}`;

  $("#close-up .frame").hidden = !planes.length;
  $("#close-up").style.flex = planes.length ? "" : "0 0 9rem";
  const about =
    planes.length > 1
      ? "These are the standard planes, with north at the top and the runner in pink."
      : planes.length
        ? ""
        : `Here that is state ${review.state}.`;
  $("#sees").textContent = `It sees ${review.sees}. ${about}`;
  fill(
    $("#planes"),
    planes.map(({ name, picture }) =>
      h("figure", {}, h("img", { src: picture, alt: "" }), h("figcaption", {}, name)),
    ),
  );
}
