// One person's answers, and the sheet that explains them as they are filled in.

import { button, byId, fill, fitted, say, show, turns } from "./dom.js";
import { Fields } from "./fields.js";
import { outputLine } from "./outputs.js";
import { download, post } from "./server.js";
import { known, save, state } from "./state.js";

const PAUSE_MS = 150; // Long enough that "35" is not first scored as "3".
const turn = turns();
let sourceField, asked, answers, timer, frameReady;
let told = [];

export function startPerson() {
  byId("person-form").addEventListener("submit", (event) => event.preventDefault());
  const frame = fitted(byId("sheet-frame"));
  frameReady = new Promise((ready) => frame.addEventListener("load", ready));
  frame.src = "frame";
  const saving = ([suffix, text]) => [text, () => download(`person/sheet${suffix}`, `sheet${suffix}`, answered())];
  fill(byId("sheet-downloads"), outputLine("Download this sheet", "It is about one person: handle it as a case record.", known.about.sheet_formats.map(saving)));
  return chooseSource(state.source);
}

export function chooseSource(source) {
  state.source = source;
  drawSource();
  return drawAnswers();
}

const answered = () => ({ source: state.source, entries: (state.answers[state.source] ??= {}) });

function drawSource() {
  const entries = { source: [state.source] };
  const field = {
    name: "source", title: "Instrument or saved model", kind: "file", required: true, accepts: ["toml", "model"],
    hint: "Choose a built-in instrument, or add your own (.toml) or a saved model (.npz).",
    choices: known.about.instruments, default: [], suggested: [],
  };
  sourceField = new Fields([field], entries, () => {
    state.source = entries.source?.[0] ?? "";
    drawAnswers();
  });
  fill(byId("source"), sourceField.nodes());
}

async function drawAnswers() {
  const current = turn();
  clearTimeout(timer);
  save();
  sourceField.place([]);
  fill(byId("answers"));
  fill(byId("verdict"));
  byId("sheet").hidden = true;
  if (!state.source) return;
  const form = await post("person/form", answered()).catch((error) => error);
  if (!current()) return;
  if (form instanceof Error) return sourceField.place([{ field: "source", message: form.message }]);
  asked = form.fields;
  answers = new Fields(form.fields.map((field) => ({ ...field, answer: true })), answered().entries, edited);
  const clear = async () => {
    delete state.answers[state.source];
    await drawAnswers();
    answers.focus(form.fields[0].name);
  };
  fill(byId("answers"), answers.nodes(), form.fields.length > 0 && button("Clear the answers", clear));
  await drawSheet();
}

function edited() {
  save();
  turn();
  byId("sheet").setAttribute("aria-busy", true);
  clearTimeout(timer);
  timer = setTimeout(drawSheet, PAUSE_MS);
}

async function drawSheet() {
  const current = turn();
  const sheet = await post("person/sheet", answered()).catch((error) => error);
  await frameReady;
  if (!current()) return;
  const failed = sheet instanceof Error;
  // A required answer that is only not given yet is no fault.
  const lacking = asked.filter(({ name, required }) => required && !Object.hasOwn(answered().entries, name));
  const faults = failed ? sheet.problems.filter(({ field }) => !lacking.some(({ name }) => name === field)) : [];
  const why = faults[0]?.message ?? `It still needs: ${lacking.map(({ title }) => title).join("; ")}.`;
  answers.place(faults);
  // A sheet for earlier answers must never stand beside these.
  show(byId("sheet-waiting"), failed ? `There is no sheet for these answers yet. ${why}` : "");
  byId("sheet-frame").hidden = byId("sheet-downloads").hidden = failed;
  byId("sheet").hidden = false;
  byId("sheet").removeAttribute("aria-busy");
  const findings = failed ? [why] : sheet.findings;
  fill(byId("verdict"), findings[0]);
  if (!byId("person-view").hidden) say(findings.filter((finding) => !told.includes(finding)).join(" "));
  told = findings;
  // The report writer has escaped every piece of text, and the frame runs no script.
  if (!failed) byId("sheet-frame").contentDocument.documentElement.innerHTML = sheet.html;
}
