// A line of buttons that each make something, with what they are for.

import { button, el, freshId, hint, say, show } from "./dom.js";

/** `actions` are [text, work]. A button shows that it is busy; then any text that its work returns, or its failure. */
export function outputLine(title, remark, actions) {
  const problem = el("p", { class: "problem", role: "alert", hidden: true });
  const done = el("span", { class: "hint", hidden: true });
  const heading = el("h3", { id: freshId() }, title);
  const press = (work) => async ({ currentTarget: pressed }) => {
    if (pressed.hasAttribute("aria-disabled")) return;
    pressed.setAttribute("aria-disabled", true);
    show(problem, "");
    try {
      show(done, await work());
      say(`${pressed.textContent}: done.`);
    } catch (error) {
      show(problem, error.message);
    }
    pressed.removeAttribute("aria-disabled");
  };
  return el("div", { class: "output", role: "group", "aria-labelledby": heading.id },
    el("div", {}, heading, hint(remark, "p")),
    el("div", { class: "actions" }, actions.map(([text, work]) => button(text, press(work))), done),
    problem);
}
