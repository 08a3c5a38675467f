// Step 1: adding a file, and a first look at it.

import { button, byId, counted, el, fill, hint, say, show, turns } from "./dom.js";
import { addFile, fileTitle, listFiles, megabytes, picker } from "./files.js";
import { get, post, remove } from "./server.js";
import { announce, fileOf, known, on, save, state } from "./state.js";

const turn = turns();
const complain = (text) => show(byId("data-problem"), text);

export function startData() {
  fill(byId("limit"), megabytes(known.about.limit_mb));
  fill(byId("data-picker"), picker("Choose a file", addAll, { style: "primary", multiple: true, id: "data-file" }));
  byId("use-demo").addEventListener("click", () => busy("Simulating a county…", useDemo));
  acceptDrops(byId("study-view"), byId("drop"));
  on("files", drawFiles);
  return chooseData(fileOf(state.data) ? state.data : "");
}

export async function chooseData(id) {
  const current = turn();
  state.data = id;
  known.preview = null;
  save();
  drawFiles();
  complain("");
  if (fileOf(id)?.kind === "table") {
    await busy(`Reading ${fileOf(id).name}…`, async () => {
      const look = get(`files/${id}/preview?sheet=${encodeURIComponent(state.sheets[id] ?? "")}`);
      const preview = await look.catch((error) => current() && Promise.reject(error));
      if (current()) known.preview = preview;
    });
  }
  if (!current()) return;
  drawPreview();
  announce("data");
}

async function busy(text, work) {
  fill(byId("data-busy"), text);
  try {
    await work();
  } catch (error) {
    complain(error.message);
  }
  if (byId("data-busy").textContent === text) fill(byId("data-busy"));
}

async function addAll(files) {
  const added = [];
  const refused = [];
  for (const file of files) {
    await busy(`Adding ${file.name}…`, () => addFile(file).then((one) => added.push(one), (error) => refused.push(error.message)));
  }
  // With a description of raw records, further tables are the ones that it names.
  const describing = state.study === "prepare" && fileOf(state.data)?.kind === "toml" && !fileOf(state.data).simulated;
  const first = (kind) => added.find((file) => file.kind === kind);
  const chosen = state.study === "prepare" ? first("toml") ?? (describing ? fileOf(state.data) : first("table")) : first("table") ?? first("toml");
  if (chosen) await chooseData(chosen.id);
  else if (first("model")) refused.push(`${first("model").name} is a saved model. Choose it under “Score one person”.`);
  if (refused.length) complain(refused.join("\n"));
}

async function useDemo() {
  state.demo = await post("demo");
  await listFiles();
  await chooseData((state.demo[state.study] ?? state.demo.validate).data);
}

function acceptDrops(area, target) {
  const hover = (over) => (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault(); // Or the browser would leave the page to show the file.
    target.classList.toggle("over", over);
    if (event.type === "drop" && !area.hidden) {
      target.scrollIntoView({ block: "nearest" });
      addAll([...event.dataTransfer.files]);
    }
  };
  addEventListener("dragover", hover(true));
  addEventListener("dragleave", hover(false));
  addEventListener("drop", hover(false));
}

function drawFiles() {
  const focused = byId("files").contains(document.activeElement);
  const list = el("fieldset", { class: "files" }, el("legend", {}, "The file to study"), el("div", {}, known.files.map(fileRow)));
  fill(byId("files"), known.files.length > 0 && list);
  if (focused) (list.querySelector(":checked") ?? byId("data-file")).focus();
}

function fileRow(file) {
  const onchange = () => chooseData(file.id);
  const choice = el("input", { type: "radio", name: "data", checked: file.id === state.data, disabled: file.kind === "model", onchange });
  const size = file.size < 1e5 ? `${Math.ceil(file.size / 1e3)} KB` : megabytes(file.size / 1e6);
  const forget = async () => {
    await remove(`files/${file.id}`);
    await listFiles();
    say(`Removed ${file.name}.`);
    if (file.id === state.data) await chooseData("");
  };
  return el("div", { class: "file" },
    el("label", {}, choice, el("span", {}, fileTitle(file), " ", hint(file.simulated ? "simulated" : size))),
    button("Remove", forget, { class: "link", "aria-label": `Remove ${fileTitle(file)}` }));
}

function drawPreview() {
  const { preview } = known;
  const focused = byId("preview").contains(document.activeElement);
  if (preview?.problem) complain(preview.problem);
  fill(byId("preview"), preview?.sheets.length > 0 && sheetChoice(preview.sheets), preview?.names && table(preview));
  if (focused) byId("sheet-choice")?.focus();
}

function sheetChoice(sheets) {
  const onchange = ({ target }) => {
    state.sheets[state.data] = target.value;
    chooseData(state.data);
  };
  const options = sheets.map((name) => el("option", { value: name, selected: name === state.sheets[state.data] }, name));
  return el("div", { class: "field" },
    el("label", { class: "name", for: "sheet-choice" }, "Which sheet holds the cases?"),
    el("select", { id: "sheet-choice", onchange }, el("option", { value: "" }, "Choose a sheet"), options));
}

function table({ rows, names, columns, head, notes }) {
  const summary = `${fileTitle(fileOf(state.data))}: ${counted(rows, "row")}, ${counted(names.length, "column")}`;
  const shown = `The first ${counted(head.length, "row")}${columns.length < names.length ? ` and ${columns.length} columns` : ""}`;
  const heading = (column) => el("th", { scope: "col" }, column.name, " ", hint(column.label),
    hint(column.blanks ? `${column.type}, ${column.blanks.toLocaleString("en-US")} blank` : column.type));
  say(summary);
  return [
    el("p", { class: "summary", id: "preview-title" }, summary, " ", hint(shown)),
    el("div", { class: "scroll", role: "group", tabindex: 0, "aria-labelledby": "preview-title" },
      el("table", { "aria-labelledby": "preview-title" },
        el("thead", {}, el("tr", {}, columns.map(heading))),
        el("tbody", {}, head.map((row) => el("tr", {}, row.map((cell) => el("td", {}, cell))))))),
    notes.slice(0, 5).map((note) => el("p", { class: "caution" }, note)),
  ];
}
