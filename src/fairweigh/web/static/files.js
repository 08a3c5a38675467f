// The files on the page, which its tabs share.

import { el } from "./dom.js";
import { Refusal, get, post } from "./server.js";
import { announce, known } from "./state.js";

export const megabytes = (n) => `${n.toLocaleString("en-US", { maximumFractionDigits: 1 })} MB`;

export async function listFiles() {
  const files = await get("files");
  if (JSON.stringify(files) === JSON.stringify(known.files)) return;
  known.files = files;
  announce("files");
}

export async function addFile(file) {
  if (file.size > known.about.limit_mb * 1e6) {
    const message = `${file.name} is larger than this page’s limit of ${megabytes(known.about.limit_mb)}. Leave out the columns that you do not need, or use the command line.`;
    throw new Refusal([{ field: "data", message }]);
  }
  // A folder, or a file that another program holds, would otherwise look like a server that has stopped.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Refusal([{ field: "data", message: `${file.name} cannot be opened. Choose a file that is not a folder, and close it in other programs.` }]);
  });
  const added = await post(`files?name=${encodeURIComponent(file.name)}`, file);
  await listFiles();
  return added;
}

/** A file's name, numbered where an earlier one has the same. */
export function fileTitle(file) {
  const earlier = known.files.filter((other) => other.name === file.name).findIndex((other) => other.id === file.id);
  return earlier > 0 ? `${file.name} (${earlier + 1})` : file.name;
}

/** A button that opens the computer's own dialog for choosing files. */
export function picker(text, chosen, { style = "", ...attributes } = {}) {
  const onchange = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) chosen(files);
  };
  const input = el("input", { type: "file", accept: known.about.suffixes.join(","), onchange, ...attributes });
  return el("label", { class: `picker ${style}` }, text, input);
}
