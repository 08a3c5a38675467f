// A list of check boxes that folds up, like the filter of a spreadsheet's column.

import { button, counted, el, fill, freshId, hint } from "./dom.js";

const MOST_LISTED = 250;
const SEARCH_FROM = 9;

/** `items` are [value, title, remark]. `made(text)` is true of typed text that is a valid choice too. */
export function checklist({ id, labelId, described, items, empty, made = () => false }, chosen, change) {
  const titles = new Map(items.map(([value, title]) => [value, title]));
  const words = el("span", { id: freshId() });
  const summary = el("summary", { id, "aria-labelledby": `${labelId} ${words.id}`, "aria-describedby": described }, words);
  const search = el("input", { type: "search", placeholder: "Search", "aria-label": "Search this list", oninput: drawBoxes });
  const boxes = el("div", { class: "boxes", role: "group", "aria-labelledby": labelId });
  const actions = el("div", { class: "actions" },
    button("Done", close),
    button("Choose all shown", () => setAll([...new Set([...chosen, ...matches().slice(0, MOST_LISTED).map(([value]) => value)])]), { class: "link" }),
    button("Clear", () => setAll([]), { class: "link" }));
  const ontoggle = () => (list.open ? drawBoxes() : fill(boxes));
  const list = el("details", { class: "list", ontoggle, onkeydown }, summary, el("div", {}, items.length >= SEARCH_FROM && search, boxes, actions));

  function onkeydown(event) {
    if (event.key === "Escape") close();
    if (event.key === "Enter" && event.target.tagName === "INPUT") event.preventDefault(); // It would start the study.
  }

  function close() {
    list.open = false;
    summary.focus();
  }

  function matches() {
    const typed = search.value.trim();
    const others = [...new Set([...chosen, ...(made(typed) ? [typed] : [])])].filter((value) => !titles.has(value));
    const all = [...others.map((value) => [value, value, made(value) ? "interaction" : "not in this file"]), ...items];
    return all.filter(([, title]) => title.toLowerCase().includes(typed.toLowerCase()));
  }

  function drawBoxes() {
    const found = matches();
    const box = ([value, title, remark]) => {
      const onchange = ({ target }) => set(target.checked ? [...chosen, value] : chosen.filter((other) => other !== value));
      return el("label", {}, el("input", { type: "checkbox", value, checked: chosen.includes(value), onchange }), title, " ", hint(remark));
    };
    fill(boxes, found.slice(0, MOST_LISTED).map(box),
      found.length > MOST_LISTED && hint(`Search to see the other ${counted(found.length - MOST_LISTED, "choice")}.`, "p"),
      found.length === 0 && hint(items.length ? "Nothing matches." : "Add your data first.", "p"));
  }

  function drawWords() {
    fill(words, chosen.map((value) => titles.get(value) ?? value).join(", ") || empty);
    words.className = chosen.length ? "" : "none";
  }

  function set(values) {
    chosen = values;
    drawWords();
    change(values);
  }

  function setAll(values) {
    set(values);
    drawBoxes();
  }

  drawWords();
  return list;
}
