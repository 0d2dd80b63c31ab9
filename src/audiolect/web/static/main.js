// Chooses the view that the address names, and hands it the keyboard.

import { Refusal, archive, ask, download, view } from "./api.js";
import { cardsView } from "./cards.js";
import { compareView } from "./compare.js";
import { empty, fill, h, notify, withKey } from "./dom.js";
import { counted, duration } from "./format.js";
import { labelView } from "./label.js";
import { mapView } from "./map.js";
import { stop } from "./player.js";
import { recordingView } from "./recording.js";
import { repeatsView } from "./repeats.js";
import { searchView } from "./search.js";

// A view takes { id, query, signal } and gives { content, keys, focus }.
const VIEWS = {
  map: { title: "Map", key: "m", make: mapView },
  search: { title: "Search", key: "/", make: searchView },
  domains: { title: "Domains", key: "d", make: () => cardsView("domains") },
  units: { title: "Units", key: "u", make: () => cardsView("units") },
  compare: { title: "Compare", key: "c", make: compareView },
  repeats: { title: "Repeats", key: "r", make: repeatsView },
  label: { title: "Label", key: "l", make: labelView },
  recording: { title: "Recording", make: recordingView },
};
const main = document.querySelector("main");
const help = document.getElementById("keys");
let keys = {};
let leaving = new AbortController();

async function show() {
  const url = new URL(location.hash.slice(1) || "/map", location.origin);
  const [, asked, id] = url.pathname.split("/");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "map";
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  stop();
  keys = {};
  document.title = `${VIEWS[name].title} · ${archive.name} · audiolect`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === view(name) ? "page" : null;
  main.ariaBusy = true;
  const shown = await (
    archive.recordings
      ? VIEWS[name].make({ id: Number(id), query: url.searchParams, signal })
      : Promise.reject(new Error("This archive has no recordings within reach. Run audiolect index, then reload."))
  ).catch((error) => ({ content: empty(error.message) }));
  if (signal.aborted) return;
  fill(main, shown.content).className = name;
  main.ariaBusy = null;
  main.scrollTop = 0;
  keys = shown.keys ?? {};
  (shown.focus ?? main).focus({ preventScroll: true });
}

function onKey(event) {
  const { target } = event;
  if (event.key === "Escape") {
    stop();
    if (target.matches("input, select")) main.focus();
  }
  const ownsKey =
    target.matches("input, select") || (target.matches("a, button") && [" ", "Enter"].includes(event.key));
  const isBrowsers = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (ownsKey || isBrowsers || help.open) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const next = Object.keys(VIEWS).find((name) => VIEWS[name].key === key);
  const action = keys[key] ?? (key === "?" ? () => help.showModal() : next && (() => (location.hash = view(next))));
  if (!action) return;
  event.preventDefault();
  action(event);
}

addEventListener("unhandledrejection", (event) => {
  notify(event.reason.message, true);
  if (event.reason instanceof Refusal) event.preventDefault();
});
Object.assign(
  archive,
  await ask("archive").catch((error) => {
    fill(main, empty(error.message));
    throw error;
  }),
);
document.getElementById("archive-name").textContent = archive.name;
document.getElementById("archive-size").textContent =
  `${counted(archive.recordings, "recording")} · ${duration(archive.seconds)}`;
document.getElementById("show-keys").onclick = () => help.showModal();
document.getElementById("report").onclick = () => {
  notify("Writing the report…");
  return download("report", "report.html");
};
fill(
  document.querySelector("nav"),
  Object.entries(VIEWS)
    .filter(([, { key }]) => key)
    .map(([name, { title, key }]) => h("a", { href: view(name) }, withKey(title, key.toUpperCase()))),
);
addEventListener("hashchange", show);
addEventListener("keydown", onKey);
show();
