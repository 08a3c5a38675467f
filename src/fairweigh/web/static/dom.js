// Building the page. Text only ever becomes a text node, so nothing in a user's file is read as markup.

export const byId = (id) => document.getElementById(id);

let serial = 0;
export const freshId = () => `part-${++serial}`;

const present = (children) => children.flat(Infinity).filter(Boolean);

export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

export const fill = (node, ...children) => node.replaceChildren(...present(children));

export const button = (text, onclick, attributes = {}) => el("button", { type: "button", onclick, ...attributes }, text);

export const hint = (text, tag = "span") => text && el(tag, { class: "hint" }, text);

export const counted = (n, noun) => `${n.toLocaleString("en-US")} ${noun}${n === 1 ? "" : "s"}`;

/** Show a line of text, or hide its place when there is none. */
export function show(node, text) {
  if (node.textContent !== (text ?? "")) node.textContent = text ?? "";
  node.hidden = !text;
}

/** Tell a screen reader. */
export const say = (text) => fill(byId("spoken"), text);

/** Make a frame as tall as its report, so that the page has one scroll bar. */
export function fitted(frame) {
  frame.addEventListener("load", () => {
    const root = frame.contentDocument?.documentElement;
    const fit = () => (frame.style.height = `${Math.ceil(root.getBoundingClientRect().height) + 2}px`);
    if (root) new ResizeObserver(fit).observe(root);
  });
  return frame;
}

/** Guards against slow answers: `const current = turn()`, and later `current()` is false if a newer turn began. */
export function turns() {
  let latest = 0;
  return () => {
    const mine = ++latest;
    return () => mine === latest;
  };
}
