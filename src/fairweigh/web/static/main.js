// Starts the page, and switches between its two tasks.

import { startData } from "./data.js";
import { byId, fill, show } from "./dom.js";
import { listFiles } from "./files.js";
import { startPerson } from "./person.js";
import { get } from "./server.js";
import { known } from "./state.js";
import { startStudy } from "./study.js";

function showView() {
  const chosen = location.hash === "#person" ? "person" : "study";
  for (const view of ["study", "person"]) {
    byId(`${view}-view`).hidden = view !== chosen;
    byId(`to-${view}`).ariaCurrent = view === chosen ? "page" : null;
  }
  const heading = byId(`${chosen}-view`).querySelector("h1");
  document.title = `${heading.textContent} – fairweigh`;
  return heading;
}

addEventListener("unhandledrejection", ({ reason }) => show(byId("trouble"), reason.message));
[known.about] = await Promise.all([get("about"), listFiles()]);
fill(byId("version"), known.about.version);
addEventListener("hashchange", () => showView().focus());
addEventListener("focus", listFiles); // Another tab may have added or removed one.
showView();
startStudy();
startData();
startPerson();
