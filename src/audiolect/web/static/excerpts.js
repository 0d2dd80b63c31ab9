// A stretch of a recording as a picture that plays, and as a row of results.

import { address, likeView, view } from "./address.js";
import { h } from "./dom.js";
import { span } from "./format.js";
import { toggle } from "./player.js";

const PICTURED_SECONDS = 20;

export function tile(excerpt, width = 240) {
  const { id, start, end, title } = excerpt;
  const src = address(`media/${id}.jpg`, { start, end: Math.min(end, start + PICTURED_SECONDS), width });
  const picture = h("img", { loading: "lazy", alt: "", src, onerror: () => (picture.hidden = true) });
  const name = `${title}, ${span(excerpt)}`;
  const control = h(
    "button.tile",
    { type: "button", title: name, "aria-label": `Play ${name}`, "aria-pressed": false },
    picture,
  );
  control.onclick = () => {
    if (picture.hidden) Object.assign(picture, { hidden: false, src });
    toggle(control, excerpt);
  };
  return control;
}

export function recordingLink({ id, title, start, end }, selected = true) {
  return h("a.title", { href: view(`recording/${id}`, selected ? { start, end } : {}) }, title);
}

export function resultRow(excerpt, ...notes) {
  return h(
    "li.result",
    {},
    tile(excerpt),
    h(
      "div.what",
      {},
      recordingLink(excerpt),
      h("small", {}, span(excerpt)),
      excerpt.text && h("q", {}, excerpt.text),
      h("small.context", {}, excerpt.context.join(" · ")),
    ),
    ...notes,
    h("a.button", { href: likeView(excerpt) }, "More like this"),
  );
}
