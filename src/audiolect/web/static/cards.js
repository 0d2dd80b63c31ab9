// A card for each domain or unit, to listen to and to name.

import { likeView, view } from "./address.js";
import { archive, ask, replacing } from "./api.js";
import { h, heading, swatch } from "./dom.js";
import { recordingLink, tile } from "./excerpts.js";
import { savedField } from "./fields.js";
import { percent } from "./format.js";

const HEADINGS = {
  domains: ["Domains", "Kinds of sound that last for seconds, learned without labels. Listen, and give them names."],
  units: ["Units", "The archive's alphabet: the short sounds in which every recording is spelled."],
};

function card(tier, { id, term, name, description, share, reach, excerpts, mostly }, signal, onnamed) {
  const key = `terms/${id}/name`;
  const change = (body) => ({ path: replacing(key, name), body });
  const onsaved = (terms) => {
    ({ name } = terms[id]);
    onnamed(terms);
  };
  const field = savedField(
    { key, subject: term, change, onsaved, signal },
    { value: name, placeholder: "Add a name", "aria-label": `Name of ${term}` },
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
      description && h("div", {}, description),
      `${percent(share)} of the time · in ${percent(reach)} of recordings`,
      mostly && h("div.mostly", {}, `${percent(mostly[1])} of it is `, h("b", {}, mostly[0])),
    ),
    h("div.row.links", {}, links),
  );
}

export async function cardsView({ name: tier, signal }) {
  const cards = await ask(`cards/${tier}`);
  const elements = cards.map((each) => card(tier, each, signal, recolour));

  // Those that have one name have one colour.
  function recolour(terms) {
    archive.terms = terms;
    cards.forEach(({ id }, place) => elements[place].querySelector(".swatch").replaceWith(swatch(terms[id].colour)));
  }

  return { content: [heading(...HEADINGS[tier]), h("ul.cards", {}, elements)] };
}
