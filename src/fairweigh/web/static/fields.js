// A form's fields: each has a label, a hint, a control, suggestions, and a place for what is wrong with it.

import { control } from "./controls.js";
import { button, el, fill, freshId } from "./dom.js";

const FOCUSABLE = "summary, select, input:checked, input:not([type=radio], [type=file])";

export class Fields {
  #views = new Map();

  /** `entries` is edited in place, and `changed(name)` is called after each edit. */
  constructor(fields, entries, changed) {
    for (const field of fields) this.#views.set(field.name, view(field, entries, changed));
  }

  nodes(wanted = () => true) {
    return [...this.#views.values()].filter(({ field }) => wanted(field)).map(({ node }) => node);
  }

  title(name) {
    return this.#views.get(name)?.field.title;
  }

  focus(name) {
    const { node } = this.#views.get(name);
    unfold(node);
    node.scrollIntoView({ block: node.offsetHeight > innerHeight / 2 ? "start" : "center" });
    node.querySelector(FOCUSABLE)?.focus({ preventScroll: true });
  }

  /** Put each problem beside its field, and return those that belong to none. */
  place(problems) {
    for (const [name, { field, complain, node }] of this.#views) {
      let message = problems.filter((problem) => problem.field === name).map((problem) => problem.message).join("\n");
      for (const row of node.querySelectorAll("[data-row]")) {
        const { name: key, title } = field.rows.find((one) => one.name === row.dataset.row);
        row.classList.toggle("invalid", message.includes(`"${key}"`));
        message = message.replaceAll(`"${key}"`, () => `“${title}”`);
      }
      complain(message && this.worded(message));
      if (message) unfold(node);
    }
    return problems.filter(({ field }) => !this.#views.has(field));
  }

  /** A message in which each option, written as `--min-cell` or `min_cell`, has become a link to its field. */
  worded(message) {
    return message.split(/((?<=^|[\s(])(?:--[a-z][a-z-]*|[a-z]+(?:_[a-z]+)+))/).map((part, place) => {
      const name = part.replace(/^--/, "").replaceAll("-", "_");
      return place % 2 && this.title(name) ? button(`“${this.title(name)}”`, () => this.focus(name), { class: "link" }) : part;
    });
  }
}

function unfold(node) {
  const fold = node.closest("details");
  if (fold) fold.open = true;
}

function view(field, entries, changed) {
  const help = el("p", { class: "hint", id: freshId() }, field.hint);
  const problem = el("p", { class: "problem", id: freshId(), hidden: true });
  const at = { id: freshId(), labelId: freshId(), described: `${problem.id} ${help.id}`, complain };
  const input = control(field, Object.hasOwn(entries, field.name) ? entries[field.name] : [], change, at);
  const needed = field.required && [" ", el("span", { class: "needed" }, "required")];
  const node = el("div", { class: "field", "data-field": field.name },
    el("div", {}, el("label", { class: "name", id: at.labelId, for: at.id }, field.title, needed), help),
    el("div", {}, field.rows ? [problem, input] : [input, problem]));

  function complain(message) {
    fill(problem, message);
    problem.hidden = !message;
    node.classList.toggle("invalid", Boolean(message) && !field.rows);
    if (!field.rows) input.querySelector("select, input[type=text]")?.setAttribute("aria-invalid", Boolean(message));
  }

  function change(typed) {
    if (typed.length) entries[field.name] = typed;
    else delete entries[field.name];
    changed(field.name);
  }

  return { field, node, complain };
}
