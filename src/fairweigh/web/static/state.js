// The tab's choices. They outlast a reload, and no other tab or launch shares them.

const KEY = location.pathname;

export const state = {
  data: "",
  sheets: {},
  study: "",
  forms: {},
  demo: null,
  source: "",
  answers: {},
  ...JSON.parse(sessionStorage.getItem(KEY)),
};

/** What the server has told this page, which a reload asks again. */
export const known = { about: null, files: [], preview: null };

export const save = () => sessionStorage.setItem(KEY, JSON.stringify(state));

/** One study's choices, its problems, and its latest run and report. */
export const formOf = (study) => (state.forms[study] ??= { entries: {}, problems: [], run: null, report: null });

export const fileOf = (id) => known.files.find((file) => file.id === id);

/** Parts of the page tell each other of new "files" and new "data" here. */
const news = new EventTarget();
export const on = (name, listener) => news.addEventListener(name, listener);
export const off = (name, listener) => news.removeEventListener(name, listener);
export const announce = (name) => news.dispatchEvent(new Event(name));
