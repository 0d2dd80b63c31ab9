// Duplicate recordings and recurring stretches.

import { ask } from "./api.js";
import { button, empty, fill, h, heading } from "./dom.js";
import { resultRow } from "./excerpts.js";
import { count, duration } from "./format.js";

// Shows a list a page at a time.
function paged(list, items, page, make) {
  let shown = 0;
  const more = button(
    "Show more",
    () => {
      list.append(...items.slice(shown, (shown += page)).map(make));
      more.hidden = shown >= items.length;
    },
    ".more",
  );
  more.onclick();
  return [list, more];
}

function group(hearings) {
  const [{ kind, start, end }] = hearings;
  const title =
    kind === "duplicate"
      ? `${count(hearings.length)} copies of one recording`
      : `A stretch of ${duration(end - start)}, heard ${count(hearings.length)} times`;
  return h(
    "section.group",
    {},
    h("h2", {}, title),
    paged(h("ul.panel"), hearings, 8, (each) => resultRow(each)),
  );
}

export async function repeatsView() {
  const found = h("div", { "aria-live": "polite" }, empty("Comparing the archive with itself…"));
  ask("repeats").then(
    (groups) =>
      fill(
        found,
        groups.length ? paged(h("div"), groups, 30, group) : empty("Nothing in this archive is heard twice."),
      ),
    (error) => fill(found, empty(error.message)),
  );
  return {
    content: [heading("Repeats", "Duplicate recordings, and jingles, adverts and other stretches that recur."), found],
  };
}
