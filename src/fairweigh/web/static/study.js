// Steps 2 and 3: the question, its form, and the run.

import { chooseData } from "./data.js";
import { button, byId, el, fill, hint, say, show, turns } from "./dom.js";
import { Fields } from "./fields.js";
import { drawResult } from "./result.js";
import { download, get, post } from "./server.js";
import { fileOf, formOf, known, on, save, state } from "./state.js";

const turn = turns();
const statuses = new Map(); // The latest news of each run, by its id.
let fields = new Fields([], {}, () => {});
let starting = null; // The request that starts a run, while it is under way.

export function startStudy() {
  fill(byId("questions"), known.about.questions.map(questionCard));
  byId("form").addEventListener("submit", (event) => {
    event.preventDefault();
    start(state.study);
  });
  byId("cancel").addEventListener("click", async () => {
    const form = formOf(state.study);
    await starting?.catch(() => {});
    if (form.run) await post(`runs/${form.run.id}/cancel`);
  });
  on("data", drawForm);
  for (const [study, form] of Object.entries(state.forms)) {
    if (form.run) follow(study);
    if (form.report) recall(study);
  }
}

function questionCard({ name, text, needs }) {
  const onchange = () => {
    // The demo has a file for each question.
    const demo = state.demo && state.data === state.demo[state.study || "validate"].data && state.demo[name].data;
    state.study = name;
    save();
    if (fileOf(demo) && demo !== state.data) chooseData(demo);
    else drawForm();
  };
  return el("label", { class: "question" },
    el("input", { type: "radio", name: "question", value: name, checked: name === state.study, onchange }),
    el("span", {}, el("strong", {}, text), " ", hint(needs)));
}

function filled(study) {
  const sheet = state.sheets[state.data];
  return { data: state.data, entries: { ...formOf(study).entries, ...(sheet && { sheet: [sheet] }) } };
}

async function drawForm() {
  const [current, study] = [turn(), state.study];
  if (!study) return;
  const form = formOf(study);
  byId("fields").setAttribute("aria-busy", true);
  const described = await post(`forms/${study}`, filled(study));
  if (!current()) return;
  const focused = document.activeElement.closest("#fields [data-field]")?.dataset.field;
  const offering = (field) => ({ ...field, offers: field.values_of && (() => valuesIn(field.values_of.flatMap((name) => form.entries[name] ?? []))) });
  fields = new Fields(described.fields.map(offering), form.entries, (name) => edited(form, name));
  const group = (name) => el("div", { class: "fields" }, fields.nodes((field) => field.fold === name));
  const fold = (name, title) => {
    const ontoggle = ({ target }) => {
      form.unfolded = { ...form.unfolded, [name]: target.open };
      save();
    };
    const inside = group(name);
    return inside.firstChild && el("details", { class: "fold", open: form.unfolded?.[name], ontoggle }, el("summary", {}, title), inside);
  };
  fill(byId("fields"), demoOffer(study) || descriptionOffer(study),
    group(null), fold("more", "More options for this question"), fold("common", "Options for the file and the report"));
  byId("fields").dataset.study = study;
  byId("fields").removeAttribute("aria-busy");
  byId("choices").hidden = false;
  form.problems = [...form.problems.filter(({ field }) => field !== "data" && !described.problems.some((one) => one.field === field)), ...described.problems];
  drawProblems();
  drawRun();
  if (fields.title(focused)) fields.focus(focused);
}

/** The commonest values of these columns, to offer where one must be typed. */
function valuesIn(names) {
  const columns = (known.preview?.columns ?? []).filter(({ name }) => names.includes(name));
  return [...new Set(columns.flatMap(({ examples }) => examples))];
}

function demoOffer(study) {
  const demo = state.demo?.[study];
  const take = async () => {
    Object.assign(formOf(study), { entries: structuredClone(demo.entries), instrument: demo.entries.instrument?.[0], problems: [] });
    save();
    await drawForm();
    say("The demo’s choices are filled in.");
    byId("run").focus({ preventScroll: true });
  };
  return demo?.data === state.data && el("div", { class: "offer" },
    el("p", {}, "This is the demo’s simulated data. Choose its columns yourself, or start from the demo’s own choices."),
    button("Fill in the demo’s choices", take));
}

const descriptionOffer = (study) => study === "prepare" && el("div", { class: "offer" },
  el("p", {}, "This question reads a short text file that names your tables and their columns. Edit the example in Notepad, then add it in step 1 together with the tables."),
  button("Download an example", () => download("example-records", "records.toml")));

function edited(form, name) {
  form.problems = form.problems.filter(({ field }) => field !== name);
  if (name === "instrument") {
    swapInstrument(form);
    drawForm();
  }
  save();
  drawProblems();
  drawRun();
}

/** Each instrument has its own questions, so the columns chosen for one are put by until it is chosen again. */
function swapInstrument(form) {
  const putBy = (form.putBy ??= {});
  const own = Object.entries(form.entries).filter(([name]) => known.about.instrument_options.includes(name));
  putBy[form.instrument ?? ""] = Object.fromEntries(own);
  for (const [name] of own) delete form.entries[name];
  form.instrument = form.entries.instrument?.[0];
  Object.assign(form.entries, putBy[form.instrument ?? ""]);
}

function drawProblems() {
  const { problems, trace } = formOf(state.study);
  const general = fields.place(problems);
  const links = [...new Set(problems.map(({ field }) => field))].filter((name) => fields.title(name))
    .map((name, place) => [place > 0 && ", ", button(fields.title(name), () => fields.focus(name), { class: "link" })]);
  fill(byId("problems"),
    links.length > 0 && el("p", { class: "problem" }, "Before the report can be made, look again at: ", links),
    general.map(({ message }) => el("p", { class: "problem" }, fields.worded(message))),
    general.length > 0 && trace && el("details", { class: "fold" }, el("summary", {}, "Details for a bug report"), el("pre", {}, trace)));
}

function refuse(study, problems, trace = "") {
  Object.assign(formOf(study), { problems, trace });
  save();
  if (study !== state.study) return;
  drawProblems();
  const [first] = problems;
  if (first?.field === "data") {
    show(byId("data-problem"), first.message);
    byId("data-problem").focus();
  } else if (fields.title(first?.field)) fields.focus(first.field);
}

async function start(study) {
  const form = formOf(study);
  if (form.run || starting) return;
  if (!state.data) return refuse(study, [{ field: "data", message: "Add a file first, or use the demo’s." }]);
  const asked = filled(study);
  const sent = signature(asked);
  starting = post(`forms/${study}/runs`, asked);
  form.canceled = false;
  drawRun();
  refuse(study, []);
  show(byId("data-problem"), "");
  try {
    const status = await starting;
    statuses.set(status.id, status);
    form.run = { id: status.id, asked: sent };
    save();
    follow(study);
  } catch (error) {
    refuse(study, error.problems);
  } finally {
    starting = null;
    drawRun();
  }
}

async function follow(study) {
  const form = formOf(study);
  const { run } = form;
  let status;
  do {
    status = await get(`runs/${run.id}`).catch((error) => ({ state: error.status ? "failed" : "unheard", problems: error.problems }));
    if (status.state === "unheard") await new Promise((resume) => setTimeout(resume, 2000));
    else statuses.set(run.id, status);
    if (status.state === "running") drawRun();
  } while (status.state === "running" || status.state === "unheard");
  // The reader is taken to the report only if they have not gone on to something else.
  const waiting = study === state.study && !byId("study-view").hidden;
  const idle = waiting && [document.body, byId("run"), byId("cancel")].includes(document.activeElement);
  Object.assign(form, { run: null, canceled: status.state === "canceled" }, status.state === "done" && { report: run });
  save();
  drawRun();
  if (status.state === "failed") refuse(study, status.problems, status.trace);
  if (status.state === "canceled" && idle) byId("run").focus();
  if (status.state === "done") say("The report is ready.");
  if (status.state === "done" && idle) {
    byId("result-title").focus({ preventScroll: true });
    byId("result").scrollIntoView();
  }
}

async function recall(study) {
  const form = formOf(study);
  const { id } = form.report;
  try {
    statuses.set(id, await get(`runs/${id}`));
  } catch (error) {
    if (error.status === 404 && form.report.id === id) form.report = null;
  }
  drawRun();
}

const signature = ({ data, entries }) => JSON.stringify([data, Object.entries(entries).sort()]);

function drawRun() {
  if (!state.study) return;
  const { run, report, canceled } = formOf(state.study);
  const { progress: [stage, done, total] = ["Starting", 0, 0], seconds = 0 } = statuses.get(run?.id) ?? {};
  byId("run").setAttribute("aria-disabled", Boolean(run || starting));
  byId("working").hidden = !run && !starting;
  show(byId("stage"), `${stage}…`);
  show(byId("elapsed"), [total && `${Math.floor((100 * done) / total)}%`, seconds >= 2 && `${Math.floor(seconds)} s so far`].filter(Boolean).join(", "));
  if (total) byId("progress").value = done / total;
  else byId("progress").removeAttribute("value");
  show(byId("stopped"), canceled ? "Canceled. The work has stopped, and your choices are kept." : "");
  byId("stale").hidden = !report || report.asked === signature(filled(state.study));
  drawResult(statuses.get(report?.id));
}
