// Step 4: the report in place, its downloads, and how to repeat it.

import { chooseData } from "./data.js";
import { byId, el, fill, fitted } from "./dom.js";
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

function parts({ id, outputs, study_file: studyFile, command, inputs, masked }) {
  const of = (group) => outputs.filter((output) => output.group === group);
  const saving = ({ name, title }) => [title, () => download(`runs/${id}/outputs/${name}`, name)];
  const line = (group, title, remark, ...more) => of(group).length > 0 && outputLine(title, remark, [...of(group).map(saving), ...more]);
  const reuse = async (group) => {
    const file = await post(`runs/${id}/outputs/${of(group).at(-1).name}`);
    await listFiles();
    return file.id;
  };
  const studyCases = async () => {
    await chooseData(await reuse("cases"));
    document.querySelector("#questions :checked").focus();
  };
  const scoreOne = async () => {
    await chooseSource(await reuse("model"));
    location.hash = "person";
  };
  return [
    line("report", "Download the report", masked ? "It names no one, and masks small groups." : "You turned masking off, so small groups may reveal a person."),
    line("figures", "Download the figures", "Each as a picture, in one zip file."),
    line("cases", "Download a row for each case", "Not masked, and not for publication.", ["Study these cases", studyCases]),
    line("problems", "Download the records to check", "Repeated, unlinked or impossible rows. They have ids, and are not for publication."),
    line("clemency", "Download a list for clemency review", "Flagged cases, furthest over their threshold first. Not for publication."),
    line("model", "Keep what was built", "It makes a one-page sheet for any one person.", ["Score one person with it", scoreOne]),
    el("details", { class: "fold" }, el("summary", {}, "Repeat this run"),
      el("div", { class: "repeat" },
        outputLine("The files", "Put these in one folder, and use the command or the study file there.",
          inputs.map((file) => [file.name, () => download(`files/${file.id}`, file.name)])),
        outputLine("The command", "Paste it into a terminal.", [["Copy the command", () => navigator.clipboard.writeText(command).then(() => "Copied")]]),
        el("pre", { id: "command" }, command),
        line("study", "The study file", "Run it with: fairweigh run study.toml"),
        el("pre", { id: "study-file" }, studyFile))),
    fitted(el("iframe", { id: "report", title: "The report", sandbox: "allow-same-origin", src: `runs/${id}/report` })),
  ];
}
