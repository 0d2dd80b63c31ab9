// Talking to the server, and the addresses of the page's own views.

import { h, notify } from "./dom.js";

// What /api/archive said, kept up to date as the user names things.
export const archive = {};
export const termTitle = (id) => archive.terms[id].name || archive.terms[id].term;

// What the server could not do, in words for the user.
export class Refusal extends Error {}

export function address(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value || value === 0)).toString();
  return query ? `${path}?${query}` : path;
}

export const view = (name, parameters) => address(`#/${name}`, parameters);
export const likeView = ({ id, start, end }) => view("search", { like: id, start, end });

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Refusal("The server does not answer. Is audiolect serve still running?");
  });
  if (response.ok) return response;
  const reason = await response.json().catch(() => ({ error: `The server failed (${response.status})` }));
  throw new Refusal(reason.error);
}

export const ask = async (path, parameters, options) =>
  (await request(address(`api/${path}`, parameters), options)).json();
export const put = (path, text) => ask(path, {}, { method: "PUT", body: text, keepalive: true });

export async function download(path, name, method = "GET") {
  const response = await request(`api/${path}`, { method });
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  const warning = response.headers.get("Audiolect-Warning");
  if (warning) notify(decodeURIComponent(warning), true);
}
