// The domains of each value of a column, side by side.

import { view } from "./address.js";
import { archive, ask, termTitle } from "./api.js";
import { conditionBar } from "./conditions.js";
import { button, choice, empty, fill, h, heading, swatch } from "./dom.js";
import { count, duration, percent } from "./format.js";

const PAGE = 80;

export async function compareView({ query, number, remember }) {
  const by = query.get("by") ?? archive.groupings[0] ?? archive.paths;
  const where = query.getAll("where");
  const opened = new Set(query.getAll("open"));
  const [chart, nextLevel] = [h("div"), h("div")];
  const go = (changes) => (location.hash = view("compare", { by, where: bar.conditions(), ...changes }));
  const bar = conditionBar(where, (changed) => go({ where: changed, then }));
  let then = query.get("then");
  const named = (term, note = "") => h("li", {}, swatch(archive.terms[term].colour), `${termTitle(term)} ${note}`);

  // A row leads to its parts: a genre to its shows, and a show to its recordings.
  function row({ values, conditions, seconds, terms, shares, next }, place) {
    const name = values[place] || "(none)";
    // Several `=` on one column are alternatives, so the row's own takes their place.
    const others = where.filter((text) => !text.toLowerCase().startsWith(`${by.toLowerCase()}=`));
    const narrowed = { where: [...new Set([...others, ...conditions[place]])] };
    const href = by === archive.paths ? view("search", narrowed) : view("compare", { by: then ?? next, ...narrowed });
    const parts = terms.map((term, column) => [term, shares[place][column]]).filter(([, share]) => share > 0);
    const pieces = parts.map(([term, share]) =>
      h("span", {
        title: `${termTitle(term)}: ${percent(share)}`,
        style: { width: `${100 * share}%`, background: archive.terms[term].colour },
      }),
    );
    const figures = parts.toSorted((a, b) => b[1] - a[1]).map(([term, share]) => named(term, percent(share)));
    const ontoggle = ({ target }) => {
      opened[target.open ? "add" : "delete"](name);
      remember({ open: [...opened] });
    };
    const cells = [
      h("span", {}, h("a", { href }, name)),
      h("span.bar", {}, pieces),
      h("span.muted", {}, duration(seconds[place])),
    ];
    return h(
      "details",
      { open: opened.has(name), ontoggle },
      h("summary.bar-row", {}, cells),
      h("ul.key", {}, figures),
    );
  }

  function draw(found, top) {
    const chooseNext = (column) => {
      remember({ then: (then = column) });
      drawChart();
    };
    const drawChart = () =>
      fill(
        chart,
        h(
          "ul.key.domain-key",
          {},
          found.terms.map((term) => named(term)),
        ),
        h(
          "div.panel.bars",
          {},
          found.values.map((_, place) => row(found, place)),
        ),
        found.left_out > 0 &&
          button(`Show more (${count(found.left_out)} have less audio)`, () => load(top + PAGE), ".more"),
      );
    fill(nextLevel, by !== archive.paths && choice("A name leads to", archive.columns, then ?? found.next, chooseNext));
    return found.values.length ? drawChart() : fill(chart, empty("No recording meets these conditions."));
  }

  async function load(top) {
    draw(await ask("compare", { by, where, top }), top);
    remember({ shown: top > PAGE && top });
  }

  await load(number("shown", PAGE)).catch((error) => fill(chart, empty(error.message)));
  return {
    content: [
      heading(
        "Compare",
        "The share of the time that each domain takes. Choose a name to look inside it, or a bar for its figures.",
        choice("Compare by", archive.columns, by, (column) => go({ by: column })),
        nextLevel,
      ),
      h("div.query.panel", {}, bar),
      chart,
    ],
  };
}
