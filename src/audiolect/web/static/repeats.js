// Duplicate recordings and recurring stretches.

import { ask } from "./api.js";
import { empty, fill, h, heading, paged } from "./dom.js";
import { resultRow } from "./excerpts.js";
import { count, duration } from "./format.js";

function group(hearings, place, name) {
  const [{ kind, start, end }] = hearings;
  const title =
    kind === "duplicate"
      ? `${count(hearings.length)} copies of one recording`
      : `A stretch of ${duration(end - start)}, heard ${count(hearings.length)} times`;
  return h(
    "section.group",
    {},
    h("h2", {}, title),
    paged(h("ul.panel"), hearings, 8, (each) => resultRow(each), place, name),
  );
}

export async function repeatsView(place) {
  const found = h("div", { "aria-live": "polite" }, empty("Comparing the archive with itself…"));
  const list = (groups) => paged(h("div"), groups, 30, (each, number) => group(each, place, `shown${number}`), place);
  return {
    content: [heading("Repeats", "Duplicate recordings, and jingles, adverts and other stretches that recur."), found],
    ready: ask("repeats").then(
      (groups) => fill(found, groups.length ? list(groups) : empty("Nothing in this archive is heard twice.")),
      (error) => fill(found, empty(error.message)),
    ),
  };
}
