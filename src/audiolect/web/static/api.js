// Talking to the server.

import { address } from "./address.js";
import { button, h, notify, warn } from "./dom.js";

// What /api/archive said. Its terms are kept up to date.
export const archive = {};

export function termTitle(id) {
  const { name, term, description } = archive.terms[id];
  return name || (description ? `${term} (${description})` : term);
}

export const STATUS = { noAnswer: 0, wrongRequest: 400, wrongKey: 403, conflict: 409, outOfDate: 412 };

// What the server could not do, in words for the user.
export class Refusal extends Error {
  constructor(message, status) {
    super(message[0].toUpperCase() + message.slice(1));
    this.status = status;
  }
}

export async function request(path, options = {}) {
  const headers = { ...(archive.stamp && { "Audiolect-Stamp": archive.stamp }), ...options.headers };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Refusal("the server does not answer. Is audiolect serve still running?", STATUS.noAnswer);
  });
  if (response.ok) return response;
  const { status } = response;
  let { error } = await response.json().catch(() => ({ error: "the server failed; its terminal says why" }));
  if (status === STATUS.wrongKey) error = "the explorer has been started again. Open the address that it printed";
  if (status === STATUS.wrongKey || status === STATUS.outOfDate) {
    error = `This page is out of date: ${error}.`;
    warn("out of date", error, status === STATUS.outOfDate && button("Reload", () => location.reload()));
  }
  throw new Refusal(error, status);
}

export const ask = async (path, parameters, options) =>
  (await request(address(`api/${path}`, parameters), options)).json();

// `was` is what the page last saw there, which may be nothing.
export const replacing = (path, was) => `${path}?${new URLSearchParams({ was })}`;
export const put = (path, body) => ask(path, {}, { method: "PUT", body, keepalive: true });

export async function download(path, name) {
  const response = await request(`api/${path}`);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  const warning = response.headers.get("Audiolect-Warning");
  if (warning) notify(decodeURIComponent(warning), true);
}

// A list that lasts as long as the tab, and belongs to this archive.
export function keptList(name) {
  const key = `${archive.stamp} ${name}`;
  return {
    get: () => JSON.parse(sessionStorage.getItem(key) ?? "[]"),
    set: (items) => sessionStorage.setItem(key, JSON.stringify(items)),
  };
}
