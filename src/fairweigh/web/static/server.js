// Requests to fairweigh. Addresses are relative, so each carries the launch's token.

import { byId, el, show } from "./dom.js";

const GONE = 'fairweigh is not answering. If it has stopped, start it again with "fairweigh app" and use the page that opens.';

export class Refusal extends Error {
  constructor(problems, status = 0) {
    super(problems.map((problem) => problem.message).join("\n"));
    Object.assign(this, { problems, status });
  }
}

async function send(method, path, body) {
  const json = body !== undefined && !(body instanceof Blob);
  const content = json ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const reply = await fetch(path, { method, ...content }).catch(() => null);
  show(byId("trouble"), reply ? "" : GONE);
  if (reply?.ok) return reply;
  const told = await reply?.json().catch(() => null);
  throw new Refusal(told?.problems ?? [{ field: null, message: reply?.statusText ?? GONE }], reply?.status);
}

export const get = async (path) => (await send("GET", path)).json();
export const post = async (path, body = {}) => (await send("POST", path, body)).json();
export const remove = (path) => send("DELETE", path);

export async function download(path, name, body) {
  const reply = await send(body ? "POST" : "GET", path, body);
  const address = URL.createObjectURL(await reply.blob());
  el("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
