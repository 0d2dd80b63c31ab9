// The domains of each value of a column, side by side.

import { archive, ask, termTitle, view } from "./api.js";
import { conditionBar } from "./conditions.js";
import { choice, empty, fill, h, heading, swatch } from "./dom.js";
import { count, duration, percent } from "./format.js";

export async function compareView({ query }) {
  const where = query.getAll("where");
  const paths = archive.columns.findLast((name) => ["path", "archive path"].includes(name));
  const chart = h("div");
  let by = query.get("by") ?? archive.groupings[0] ?? paths;

  // A row leads to its parts: a genre to its shows, and a show to its recordings.
  function row(value, seconds, terms, shares) {
    const finer = (archive.groupings.includes(by) && archive.groupings[archive.groupings.indexOf(by) + 1]) || paths;
    const narrowed = [...where, `${by}=${value}`];
    const href =
      by === paths
        ? view("search", { where: narrowed })
        : view("compare", { by: where.length ? paths : finer, where: narrowed });
    const parts = terms.map((term, place) => ({ term, share: shares[place] })).filter(({ share }) => share > 0);
    const describe = ({ term, share }) => `${termTitle(term)}: ${percent(share)}`;
    const pieces = parts.map((part) =>
      h("span", {
        title: describe(part),
        style: { width: `${100 * part.share}%`, background: archive.terms[part.term].colour },
      }),
    );
    return h(
      "div.bar-row",
      {},
      h("a", { href, title: value }, value || "(none)"),
      h("div.bar", { role: "img", "aria-label": parts.map(describe).join(", ") }, pieces),
      h("span.muted", {}, duration(seconds)),
    );
  }

  async function draw() {
    const { values, seconds, terms, shares, left_out: leftOut } = await ask("compare", { by, where });
    if (!values.length) return fill(chart, empty("No recording meets these conditions."));
    fill(
      chart,
      h(
        "ul.row.domain-key",
        {},
        terms.map((term) => h("li.row", {}, swatch(archive.terms[term].colour), termTitle(term))),
      ),
      h(
        "div.panel.bars",
        {},
        values.map((value, place) => row(value, seconds[place], terms, shares[place])),
      ),
      leftOut > 0 && h("p.muted", {}, `${count(leftOut)} with less audio are left out.`),
    );
  }

  const regroup = (column) => {
    by = column;
    history.replaceState(null, "", view("compare", { by, where }));
    return draw();
  };
  await draw().catch((error) => fill(chart, empty(error.message)));
  return {
    content: [
      heading(
        "Compare",
        "The share of the time that each domain takes. Choose a row to look inside it.",
        choice("Compare by", archive.columns, by, regroup),
      ),
      h(
        "div.query.panel",
        {},
        conditionBar(where, (changed) => (location.hash = view("compare", { by, where: changed }))),
      ),
      chart,
    ],
  };
}
