// The control for each kind of field. Each shows a list of text entries, and calls `change` with the new list.
// `at` holds the ids that tie a control to its label and its hint, and `complain`, for a fault of its own.

import { checklist } from "./checklist.js";
import { button, el, fill, freshId, hint } from "./dom.js";
import { addFile, fileTitle, picker } from "./files.js";
import { known, off, on } from "./state.js";

const MOST_SIDE_BY_SIDE = 2;

/** A field's control, with its suggestions beneath. A suggestion is not chosen until the user takes it. */
export function control(field, values, change, at) {
  const [place, chips] = [el("div"), el("div", { class: "actions suggested" })];
  const set = (typed) => {
    values = typed;
    drawChips();
    change(typed);
  };
  const take = (name) => () => {
    set(field.several ? [...values, name] : [name]);
    draw();
    (chips.querySelector("button") ?? place.querySelector("summary, select")).focus();
  };
  const drawChips = () => {
    const open = field.several || !values.length ? field.suggested.filter((name) => !values.includes(name)) : [];
    fill(chips, open.length > 0 && hint("Suggested:"),
      open.map((name) => button(`+ ${name}`, take(name), { class: "chip", "aria-label": `Use ${name} for ${field.title}` })));
  };
  const draw = () => fill(place, controlFor(field)(field, values, set, at));
  draw();
  drawChips();
  return el("div", {}, place, chips);
}

function controlFor(field) {
  if (field.rows) return rowsByName;
  if (field.boxes) return field.several ? plainOrNamed : entryRows;
  if (field.kind === "file") return fileChoice;
  if (field.kind === "flag" && field.default.length) return tick;
  if (field.kind === "column" || field.kind === "choice") {
    if (field.several) return list;
    return field.answer && field.choices.length <= MOST_SIDE_BY_SIDE ? sideBySide : dropdown;
  }
  if (field.kind === "flag") return (_, ...rest) => dropdown({ ...field, choices: [["true", "Yes"], ["false", "No"]] }, ...rest);
  return field.several ? entryRows : textBox;
}

const tied = (at) => ({ id: at.id, "aria-labelledby": at.labelId, "aria-describedby": at.described, "aria-label": at.label });

function itemsOf(field) {
  if (field.kind !== "column") return field.choices;
  const { names = [], columns = [] } = known.preview ?? {};
  return names.map((name, place) => [name, columns[place]?.label ? `${name} (${columns[place].label})` : name, columns[place]?.type]);
}

function emptyText(field, items) {
  const usual = field.default.map((value) => items.find((item) => item[0] === value)?.[1] ?? value).join(", ");
  if (usual) return `${usual} (${field.kind === "column" ? "same name" : "default"})`;
  if (field.answer && !field.required) return "Not known";
  return field.required ? "Choose…" : ["flag", "choice"].includes(field.kind) && !field.several ? "Not set" : "None";
}

function dropdown(field, [value = ""], change, at) {
  const items = itemsOf(field);
  const lost = value && !items.some((item) => item[0] === value);
  const all = [["", emptyText(field, items)], ...(lost ? [[value, field.kind === "file" ? "(removed)" : `${value} (not in this file)`]] : []), ...items];
  const onchange = ({ target }) => change(target.value ? [target.value] : []);
  return el("select", { ...tied(at), "aria-required": field.required && "true", onchange },
    all.map(([one, title]) => el("option", { value: one, selected: one === value }, title)));
}

function list(field, values, change, at) {
  const items = itemsOf(field);
  const made = (text) => field.kind === "column" && text.includes(":") && text.split(":").every((part) => known.preview?.names?.includes(part));
  return checklist({ ...at, items, made, empty: emptyText(field, items) }, values, change);
}

function sideBySide(field, [value = ""], change, at) {
  const choice = ([one, title]) => el("label", {},
    el("input", { type: "radio", name: at.id, value: one, checked: one === value, onchange: () => change(one ? [one] : []) }), title);
  return el("div", { class: "segments", role: "radiogroup", ...tied(at) }, [...field.choices, ...(field.required ? [] : [["", "Not known"]])].map(choice));
}

function tick(field, [value = field.default[0]], change, at) {
  const onchange = ({ target }) => change(String(target.checked) === field.default[0] ? [] : [String(target.checked)]);
  return el("label", { class: "tick" }, el("input", { type: "checkbox", ...tied(at), checked: value === "true", onchange }), "Yes");
}

// Numbers are typed as text, because a browser silently empties a number box that it cannot read.
function textBox(field, [value = ""], change, at) {
  const oninput = ({ target }) => change(target.value ? [target.value] : []);
  const input = el("input", { type: "text", ...tied(at), value, oninput, placeholder: field.default.join(", "), "aria-required": field.required && "true", spellcheck: "false" });
  if (!field.offers) return input;
  const offers = el("datalist", { id: freshId() });
  input.setAttribute("list", offers.id);
  input.addEventListener("focus", () => fill(offers, field.offers().map((one) => el("option", { value: one }))));
  return [input, offers];
}

function fileChoice(field, values, change, at) {
  const set = (chosen) => change((values = chosen));
  const listed = () => {
    const files = known.files.filter((file) => field.accepts.includes(file.kind) || file.id === values[0]);
    return dropdown({ ...field, choices: [...field.choices, ...files.map((file) => [file.id, fileTitle(file)])] }, values, set, at);
  };
  const select = listed();
  const relist = () => {
    if (!select.isConnected) return off("files", relist);
    select.replaceChildren(...listed().options);
    select.value = values[0] ?? "";
  };
  const added = async ([file]) => {
    try {
      set([(await addFile(file)).id]);
      relist();
    } catch (error) {
      at.complain(error.message);
    }
  };
  on("files", relist);
  return el("div", { class: "row" }, select, picker("Add a file", added, { "aria-describedby": at.labelId }));
}

/** A row for each entry, with a box for each part of `name=value`. */
function entryRows(field, values, change, at) {
  const boxes = field.boxes ?? [[field.title, field.kind]];
  const split = (entry) => {
    const parts = entry.split("=");
    return boxes.map((_, place) => (place < boxes.length - 1 ? parts[place] ?? "" : parts.slice(place).join("=")));
  };
  const entries = (values.length ? values : [""]).map(split);
  const group = el("div", { role: "group", ...tied(at) });
  const report = () => {
    const given = entries.filter((parts) => parts.some(Boolean));
    another.hidden = !given.length;
    change(given.map((parts) => parts.join("=")));
  };
  const box = (parts, number) => ([title, kind], place) => {
    const listed = kind === "column" || kind === "choice";
    const usual = field.boxes ? [title] : number ? [] : field.default;
    const own = { kind, choices: field.choices, default: listed ? [] : usual, required: listed, offers: field.offers };
    const typed = ([text = ""]) => {
      parts[place] = text;
      report();
    };
    return (listed ? dropdown : textBox)(own, [parts[place]], typed, { label: `${title} ${number + 1}` });
  };
  const row = (parts, number) => {
    const drop = () => {
      entries.splice(number, 1);
      report();
      draw();
      another.previousSibling.firstChild.focus();
    };
    return el("div", { class: "row" }, boxes.map(box(parts, number)),
      entries.length > 1 && button("Remove", drop, { class: "link", "aria-label": `Remove row ${number + 1} of ${field.title}` }));
  };
  const add = () => {
    entries.push(split(""));
    draw();
    another.previousSibling.firstChild.focus();
  };
  const another = button("Add another", add, { class: "link", "aria-describedby": at.labelId, hidden: !values.length });
  const draw = () => fill(group, entries.map(row), another);
  draw();
  return group;
}

/** A plain list, or else `name=value` rows. */
function plainOrNamed(field, values, change, at) {
  const grouped = (entry) => entry.includes("=");
  const parts = [values.filter((entry) => !grouped(entry)), values.filter(grouped)];
  const set = (place) => (entries) => {
    parts[place] = entries;
    change(parts.flat());
  };
  const plain = { ...field, boxes: null };
  return [
    controlFor(plain)(plain, parts[0], set(0), at),
    el("details", { class: "named", open: parts[1].length > 0 }, el("summary", { class: "hint" }, field.named),
      entryRows(field, parts[1], set(1), { labelId: at.labelId })),
  ];
}

/** A control for each of a fixed set of names, such as an instrument's questions. */
function rowsByName(field, values, change, at) {
  const chosen = new Map(field.rows.map(({ name }) => [name, values.filter((entry) => entry.startsWith(`${name}=`)).map((entry) => entry.slice(name.length + 1))]));
  const row = (part) => {
    const own = { id: freshId(), labelId: freshId() };
    const set = (columns) => {
      chosen.set(part.name, columns);
      change([...chosen].flatMap(([name, all]) => all.map((column) => `${name}=${column}`)));
    };
    return el("div", { "data-row": part.name }, el("p", { class: "name", id: own.labelId }, part.title), control(part, chosen.get(part.name), set, own));
  };
  return el("div", { class: "pairs", role: "group", ...tied(at) }, field.rows.map(row));
}
