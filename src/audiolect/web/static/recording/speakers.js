// The voices of a recording, and their names. A name is tied to a turn, so that it outlasts a new analysis.

import { button, h, swatch } from "../dom.js";
import { savedField } from "../fields.js";
import { duration } from "../format.js";
import { lengthOf, shared } from "./axes.js";
import { mark } from "./marks.js";

const total = (values) => values.reduce((sum, value) => sum + value, 0);
const greatest = (items, measure) => items.reduce((best, each) => (measure(each) > measure(best) ? each : best));

export function speakersPanel(recording, lane, marks, onchoose, signal) {
  const voices = [...Map.groupBy(lane.stretches, ({ label }) => label).values()];
  const overlap = (own) => (turns) => total(turns.map((turn) => shared(turn, own)));
  const namesOf = (turns) =>
    marks.of("speaker").filter((own) => overlap(own)(turns) && greatest(voices, overlap(own)) === turns);

  function showNames() {
    for (const turns of voices) {
      const name = namesOf(turns)[0]?.label;
      for (const turn of turns) turn.text = name ?? turn.label;
    }
    lane.set(lane.stretches);
  }

  function row(turns) {
    const longest = greatest(turns, lengthOf);
    const { label, colour } = longest;
    const change = (name) => marks.request(name.trim() ? [mark("speaker", longest, name)] : [], namesOf(turns));
    const field = savedField(
      {
        key: `${marks.path} ${label}`,
        subject: `${label} in ${recording.title}`,
        change,
        onsaved: (reply) => marks.take(reply),
        signal,
      },
      { value: namesOf(turns)[0]?.label ?? "", placeholder: label, "aria-label": `Name of ${label}` },
    );
    const time = h("small", {}, duration(total(turns.map(lengthOf))));
    return h(
      "li.row",
      {},
      swatch(colour),
      field,
      time,
      button("Hear", () => onchoose(longest)),
    );
  }

  marks.addEventListener("change", showNames);
  showNames();
  return h("section.panel", {}, h("h2", {}, "Speakers"), h("ul.speakers", {}, voices.map(row)));
}
