// A card for each domain or unit, to listen to and to name.

import { archive, ask, likeView, view } from "./api.js";
import { h, heading, swatch } from "./dom.js";
import { recordingLink, tile } from "./excerpts.js";
import { savedField } from "./fields.js";
import { percent } from "./format.js";

const HEADINGS = {
  domains: ["Domains", "Kinds of sound that last for seconds, learned without labels. Listen, and give them names."],
  units: ["Units", "The archive's alphabet: the short sounds in which every recording is spelled."],
};

function card(tier, { id, term, name, share, reach, excerpts, mostly }) {
  const field = savedField(
    `terms/${id}/name`,
    { value: name, placeholder: "Add a name", "aria-label": `Name of ${term}` },
    (saved) => Object.assign(archive.terms[id], saved),
  );
  const links =
    tier === "domains"
      ? [
          h("a", { href: view("search", { class: term }) }, "All recordings"),
          h("a", { href: likeView(excerpts[0]) }, "More like the first"),
        ]
      : [recordingLink({ ...excerpts[0], title: "Hear it in context" })];
  return h(
    "li.card.panel",
    {},
    h("div.row", {}, swatch(archive.terms[id].colour), h("strong", {}, term), field),
    h(
      "div.tiles",
      {},
      excerpts.map((excerpt) => tile(excerpt, 160)),
    ),
    h(
      "small",
      {},
      `${percent(share)} of the time · in ${percent(reach)} of recordings`,
      mostly && h("div.mostly", {}, `${percent(mostly[1])} of it is `, h("b", {}, mostly[0])),
    ),
    h("div.row.links", {}, links),
  );
}

export async function cardsView(tier) {
  const cards = await ask(`cards/${tier}`);
  return {
    content: [
      heading(...HEADINGS[tier]),
      h(
        "ul.cards",
        {},
        cards.map((each) => card(tier, each)),
      ),
    ],
  };
}
