// Search by words, by class, by a stretch of a recording, or by a file.

import { view } from "./address.js";
import { ask } from "./api.js";
import { chip, conditionBar } from "./conditions.js";
import { button, empty, fill, h, heading, slowButton } from "./dom.js";
import { resultRow } from "./excerpts.js";
import { suggestions } from "./fields.js";
import { count, counted, percent, span } from "./format.js";

const [FIRST_PAGE, LONGEST_PAGE] = [30, 500];
const REASONS = {
  same: () => "Same audio",
  alike: (score) => `${percent(Math.max(score, 0))} alike`,
  transcript: () => "Machine transcript",
  label: () => "Labelled",
  mark: () => "Labelled",
  predicted: (score) => `Predicted, ${percent(score)}`,
  event: (score) => `Event, ${percent(score)}`,
  sound: percent,
  domain: (score) => `${percent(score)} of it`,
};
const NO_EXAMPLE = { like: null, start: null, end: null, example: null, file: null };

async function exampleName({ like, start, end, file }) {
  if (!like) return file;
  const whole = await ask(`recordings/${Number(like)}`);
  return `${whole.title}, ${span({ start: Number(start ?? whole.start), end: Number(end ?? whole.end) })}`;
}

function results(asked, { number, remember }) {
  const [list, tally] = [h("ul.panel"), h("p.muted.count", { role: "status" })];
  const element = h("div", {}, empty("Searching…"));
  const showMore = () => extend(list.children.length + Math.min(2 * list.children.length, LONGEST_PAGE));
  const more = slowButton("Show more", "Searching…", showMore, ".more");

  async function extend(top) {
    const { hits, total } = await ask("search", { ...asked, top, skip: list.children.length });
    const badge = ({ match, score }) => REASONS[match] && h(`span.badge.${match}`, {}, REASONS[match](score));
    list.append(...hits.map((hit) => resultRow(hit, badge(hit))));
    const shown = list.children.length;
    more.hidden = shown < top || shown === total;
    remember({ shown: top > FIRST_PAGE && top });
    if (more.hidden) fill(tally, counted(shown, "result"));
    else
      fill(
        tally,
        total === null ? `The nearest ${count(shown)}` : `The first ${count(shown)} of ${count(total)} results`,
      );
    if (!element.contains(list)) fill(element, shown ? [tally, list, more] : empty("Nothing was found."));
  }

  return [element, extend(number("shown", FIRST_PAGE)).catch((error) => fill(element, empty(error.message)))];
}

export async function searchView(place) {
  const names = ["text", "class", ...Object.keys(NO_EXAMPLE)];
  const asked = Object.fromEntries(names.map((name) => [name, place.query.get(name)]));
  asked.where = place.query.getAll("where");
  const [found, ready] = results(asked, place);
  const [example, classes] = await Promise.all([exampleName(asked), ask("classes")]);
  const field = (selector, name, value, placeholder) =>
    h(selector, { value: value ?? "", placeholder, "aria-label": name, autocomplete: "off" });
  const words = field("input.words", "Words", asked.text, 'Words, a "phrase" or a prefix*');
  const label = field("input", "Class", asked.class, "Class or domain");
  const classList = suggestions(label);
  classList.offer(classes);
  const bar = conditionBar(asked.where, (where) => go({ where }));

  function go(changes) {
    const typed = { text: words.value.trim(), class: label.value.trim(), where: bar.conditions() };
    location.hash = view("search", { ...asked, ...typed, ...(typed.text && NO_EXAMPLE), ...changes });
  }

  const picker = h("input", { type: "file", hidden: true });
  picker.onchange = async () => {
    const [file] = picker.files;
    const kept = await ask("examples", {}, { method: "POST", body: file });
    if (!place.signal.aborted) go({ ...NO_EXAMPLE, text: null, example: kept, file: file.name });
  };
  const onsubmit = (event) => {
    event.preventDefault();
    go({});
  };
  const buttons = [h("button.button.primary", {}, "Search"), button("Search by a file…", () => picker.click())];
  return {
    ready,
    focus: place.query.size ? null : words,
    keys: { "/": () => words.focus() },
    content: [
      heading("Search", "By words, by class, or by sound: choose a file, or select a stretch of any recording."),
      h(
        "div.query.panel",
        {},
        h("form.row", { role: "search", onsubmit }, words, label, classList, buttons, picker),
        bar,
        example &&
          h(
            "div.row",
            {},
            chip(`Sounds like ${example}`, () => go(NO_EXAMPLE)),
          ),
      ),
      found,
    ],
  };
}
