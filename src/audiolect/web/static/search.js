// Search by words, by class, by a stretch of a recording, or by a file.

import { ask, view } from "./api.js";
import { chip, conditionBar } from "./conditions.js";
import { button, empty, fill, h, heading } from "./dom.js";
import { resultRow } from "./excerpts.js";
import { percent, span } from "./format.js";

const [PAGE, MOST] = [30, 500];
const REASONS = {
  same: () => "Same audio",
  alike: (score) => `${percent(Math.max(score, 0))} alike`,
  label: () => "Labelled",
  predicted: (score) => `Predicted, ${percent(score)}`,
  event: (score) => `Event, ${percent(score)} of it`,
  domain: (score) => `${percent(score)} of it`,
};
const NO_EXAMPLE = { like: null, start: null, end: null, file: null };
// A file cannot be part of an address, so the last one waits here.
let upload = null;

export async function searchView({ query }) {
  const asked = { ...Object.fromEntries(query), where: query.getAll("where") };
  if (!upload) delete asked.file;
  const words = h("input.words", {
    type: "search",
    value: asked.text ?? "",
    placeholder: "Words in the subtitles",
    "aria-label": "Words",
  });
  const label = h("input", {
    value: asked.class ?? "",
    placeholder: "Class or domain",
    "aria-label": "Class",
    size: 16,
  });
  const go = (changes) => {
    const typed = { text: words.value.trim(), class: label.value.trim() };
    location.hash = view("search", { ...asked, ...typed, ...(typed.text && NO_EXAMPLE), ...changes });
  };
  const picker = h("input", { type: "file", hidden: true });
  picker.onchange = () => {
    [upload] = picker.files;
    go({ ...NO_EXAMPLE, text: null, file: `${upload.name} ${Date.now()}` });
  };
  const results = h("div", { "aria-live": "polite" }, empty("Searching…"));

  async function list(top) {
    try {
      const hits = await ask("search", { ...asked, top }, asked.file && { method: "POST", body: upload });
      const rows = hits.map((hit) =>
        resultRow(hit, REASONS[hit.match] && h(`span.badge.${hit.match}`, {}, REASONS[hit.match](hit.score))),
      );
      const more =
        hits.length === top && top < MOST && button("Show more", () => list(Math.min(3 * top, MOST)), ".more");
      fill(results, hits.length ? h("ul.panel", {}, rows) : empty("Nothing was found."), more);
    } catch (error) {
      fill(results, empty(error.message));
    }
  }

  let example = asked.file && `Sounds like ${upload.name}`;
  if (asked.like) {
    const { title, start, end } = await ask(`recordings/${Number(asked.like)}`);
    example = `Sounds like ${title}, ${span({ start: Number(asked.start ?? start), end: Number(asked.end ?? end) })}`;
  }
  const submit = (event) => {
    event.preventDefault();
    go({});
  };
  list(PAGE);
  return {
    focus: example ? null : words,
    keys: { "/": () => words.focus() },
    content: [
      heading("Search", "By words, by class, or by sound: choose a file, or select a stretch of any recording."),
      h(
        "div.query.panel",
        {},
        h(
          "form.row",
          { role: "search", onsubmit: submit },
          words,
          label,
          h("button.button.primary", {}, "Search"),
          button("Search by a file…", () => picker.click()),
          picker,
        ),
        conditionBar(asked.where, (where) => go({ where })),
        example &&
          h(
            "div.row",
            {},
            chip(example, () => go(NO_EXAMPLE)),
          ),
      ),
      results,
    ],
  };
}
