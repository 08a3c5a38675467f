// Step 4: the report in place, its downloads, and how to repeat it.

import { chooseData } from "./data.js";
import { byId, el, fill, fitted, hint } from "./dom.js";
import { listFiles } from "./files.js";
import { outputLine } from "./outputs.js";
import { chooseSource } from "./person.js";
import { download, post } from "./server.js";

let shown;

export function drawResult(status) {
  byId("result").hidden = !status;
  if (status?.id === shown) return;
  shown = status?.id;
  fill(byId("outputs"), status && parts(status));
}

function parts({ id, reports, cases, model, study_file: studyFile, command, inputs }) {
  const saving = ([name, text]) => [text, () => download(`runs/${id}/outputs/${name}`)];
  const copying = (text) => () => navigator.clipboard.writeText(text);
  const reuse = async (name) => {
    const file = await post(`runs/${id}/outputs/${name}`);
    await listFiles();
    return file.id;
  };
  const studyCases = async () => {
    await chooseData(await reuse("cases.parquet"));
    document.querySelector("#questions :checked").focus();
  };
  const scoreOne = async () => {
    await chooseSource(await reuse(model));
    location.hash = "person";
  };
  const what = model?.endsWith(".toml") ? "instrument" : "model";
  return [
    outputLine("Download the report", "It holds no case rows, and small groups are masked unless you turned that off.", reports.map(saving)),
    cases.length > 0 && outputLine("Download a row for each case", "Not masked, and not for publication.", [...cases.map(saving), ["Study these cases", studyCases]]),
    model && outputLine(`Keep the ${what}`, "It makes a one-page sheet for any one person.", [saving([model, `Download the ${what}`]), ["Score one person with it", scoreOne]]),
    el("details", { class: "fold" }, el("summary", {}, "Repeat this run"),
      el("div", { class: "repeat" },
        hint(`Either of these makes the same report, from the folder that holds ${inputs.join(", ")}.`, "p"),
        outputLine("The command", "Paste it into a terminal.", [["Copy the command", copying(command)]]),
        el("pre", { id: "command" }, command),
        outputLine("The study file", "Run it with “fairweigh run”, followed by its name.", [saving(["study.toml", "Download the study file"])]),
        el("pre", { id: "study-file" }, studyFile))),
    fitted(el("iframe", { id: "report", title: "The report", sandbox: "allow-same-origin", src: `runs/${id}/report` })),
  ];
}
