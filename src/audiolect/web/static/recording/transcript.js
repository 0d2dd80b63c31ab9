// A recording's words, with the line that is being spoken marked and in view.

import { fill, h } from "../dom.js";
import { clock } from "../format.js";

export function transcript(cues, isMachineMade, onchoose) {
  const lines = cues.map((cue) =>
    h(
      "li",
      {},
      h("button", { onclick: () => onchoose(cue) }, h("small", {}, clock(cue.start, 0)), h("span", {}, cue.text)),
    ),
  );
  const list = h("ul.transcript", {}, lines);
  const caption = h("p.caption", { hidden: !cues.length });
  let marked = -1;

  function reveal() {
    const line = lines[marked];
    if (!line) return;
    const above = line.offsetTop - list.scrollTop;
    if (above < 0 || above + line.offsetHeight > 0.8 * list.clientHeight)
      list.scrollTop = line.offsetTop - list.clientHeight / 4;
  }

  // In a pause the last line stays marked, so that the reader keeps the place.
  function follow(time) {
    const spoken = cues.findLastIndex(({ start }) => start <= time + 0.01);
    if (spoken === marked) return;
    lines[marked]?.removeAttribute("aria-current");
    lines[spoken]?.setAttribute("aria-current", true);
    marked = spoken;
    fill(caption, cues[spoken]?.text);
    if (spoken < 0) list.scrollTop = 0;
    reveal();
  }

  new ResizeObserver(reveal).observe(list);
  const title = h("h2", {}, isMachineMade ? "Machine transcript" : "Subtitles");
  const note = isMachineMade && h("small", {}, "A recogniser wrote this, and it has mistakes.");
  return { panel: cues.length > 0 && h("section.panel.words", {}, title, note, list), caption, follow };
}
