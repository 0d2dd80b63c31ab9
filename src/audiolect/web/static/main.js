// Chooses the view that the address names, and hands it the keyboard.

import { currentPlace, view } from "./address.js";
import { Refusal, archive, ask, download } from "./api.js";
import { cardsView } from "./cards.js";
import { compareView } from "./compare.js";
import { button, empty, fill, h, notify, warn, withKey } from "./dom.js";
import { counted, duration } from "./format.js";
import { labelView } from "./label.js";
import { mapView } from "./map.js";
import { outbox, sendAll } from "./outbox.js";
import { playOrPause, stop } from "./player.js";
import { recordingView } from "./recording/view.js";
import { repeatsView } from "./repeats.js";
import { searchView } from "./search.js";
import { stretchesView } from "./stretches.js";

// A view takes the `currentPlace`, and gives { content, keys, focus, ready }. It is whole once `ready` resolves.
const VIEWS = {
  map: { title: "Map", key: "m", make: mapView },
  search: { title: "Search", key: "/", make: searchView },
  domains: { title: "Domains", key: "d", make: cardsView },
  units: { title: "Units", key: "u", make: cardsView },
  compare: { title: "Compare", key: "c", make: compareView },
  repeats: { title: "Repeats", key: "r", make: repeatsView },
  label: { title: "Label", key: "l", make: labelView },
  stretches: { title: "Stretches", key: "e", make: stretchesView },
  recording: { title: "Recording", make: recordingView },
};
const REPEATING_KEYS = /^(Arrow|Tab|Page|[-+=]$)/;
const main = document.querySelector("main");
const help = document.getElementById("keys");
let keys = {};
let leaving = new AbortController();

// Takes in names that other tabs gave, and finds out whether this page is out of date.
async function catchUp() {
  const { generation, terms } = await ask("state");
  archive.terms = terms;
  if (generation !== archive.generation)
    warn(
      "indexed",
      "The archive has been indexed since this page was loaded.",
      button("Reload", () => location.reload()),
    );
}

async function make(name, place) {
  await catchUp();
  if (!archive.recordings) throw new Refusal("this archive has no recordings within reach. Run audiolect index.");
  return VIEWS[name].make(place);
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const place = currentPlace(signal);
  const name = Object.hasOwn(VIEWS, place.name) ? place.name : "map";
  const control = main.className === name && document.activeElement.matches("select") && document.activeElement.name;
  stop();
  keys = {};
  document.title = `${VIEWS[name].title} · ${archive.name} · audiolect`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === view(name) ? "page" : null;
  main.ariaBusy = true;
  const shown = await make(name, place).catch((error) => {
    if (!(error instanceof Refusal || signal.aborted)) reportError(error);
    return { content: empty(error.message) };
  });
  if (signal.aborted) return;
  fill(main, shown.content).className = name;
  scrollTo(0, 0);
  keys = shown.keys ?? {};
  const same = [...main.querySelectorAll("select")].find((select) => select.name === control);
  (same ?? shown.focus ?? main).focus({ preventScroll: true });
  main.ariaBusy = null;
  await shown.ready;
  // A timeline has its height only once it has been drawn.
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  if (signal.aborted) return;
  if (!scrollY) scrollTo(0, place.number("scroll", 0));
  const keepScroll = () => place.remember({ scroll: Math.round(scrollY) || null });
  addEventListener("scroll", keepScroll, { signal });
  keepScroll();
}

function onKey(event) {
  const { target } = event;
  if (event.key === "Escape") {
    stop();
    if (target.matches("input, select")) main.focus({ preventScroll: true });
  }
  const isBrowsers = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isBrowsers || help.open || target.matches("input") || (target.matches("select") && event.key !== " ")) return;
  // A key that is held down would label recordings that nobody has heard.
  if (event.repeat && !REPEATING_KEYS.test(event.key)) return event.preventDefault();
  if (event.key === "Enter" && target.matches("a, button, summary")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const next = Object.keys(VIEWS).find((name) => VIEWS[name].key === key);
  const everywhere = { "?": () => help.showModal(), " ": () => playOrPause(main) };
  const action = keys[key] ?? everywhere[key] ?? (next && (() => (location.hash = view(next))));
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
history.scrollRestoration = "manual";
addEventListener("hashchange", show);
addEventListener("keydown", onKey);
// Firefox presses the focused button when Space comes up.
addEventListener("keyup", (event) => event.key === " " && !help.open && event.preventDefault());
addEventListener("focus", () => catchUp().catch(() => {}));
await sendAll();
outbox.addEventListener("refused", show);
show();
