// The map of the archive.

import { archive, ask, likeView, view } from "./api.js";
import { button, choice, facts, fill, h, heading, swatch } from "./dom.js";
import { recordingLink, tile } from "./excerpts.js";
import { clock, count } from "./format.js";
import { Scatter } from "./scatter.js";

const MOST_IN_LEGEND = 100;

export async function mapView({ query }) {
  const by = query.get("by") ?? archive.columns[0];
  let points = await ask("map", { by });
  const canvas = h("canvas", {
    tabIndex: 0,
    role: "application",
    "aria-label": "Map of the recordings. Arrow keys choose one.",
  });
  const tip = h("div.tip", { hidden: true });
  const legend = h("ul.legend");
  const chosen = h("section.chosen.panel", { "aria-live": "polite" });
  const valueOf = (point) => points.values[points.codes[point]] || "(none)";
  let hovered = -1;

  async function hover(point, x, y) {
    const isNew = point !== hovered;
    hovered = point;
    tip.hidden = point < 0;
    if (point < 0) return;
    Object.assign(tip.style, {
      left: `${Math.min(x + 14, canvas.clientWidth - 220)}px`,
      top: `${Math.min(y + 14, canvas.clientHeight - 56)}px`,
    });
    if (!isNew) return;
    const { title } = await ask(`recordings/${points.ids[point]}`);
    if (point === hovered) fill(tip, h("div", {}, title), h("small", {}, valueOf(point)));
  }

  async function describe(point) {
    if (point < 0) return fill(chosen, h("p.muted", {}, "Click a dot, or press an arrow key, to hear a recording."));
    const recording = await ask(`recordings/${points.ids[point]}`);
    if (point !== scatter.chosen) return;
    const known = Object.entries({
      length: clock(recording.end - recording.start),
      label: recording.label,
      ...recording.columns,
    });
    fill(
      chosen,
      recordingLink(recording, false),
      tile(recording, 400),
      facts(known.filter(([, value]) => value)),
      h(
        "a.button",
        { href: likeView({ ...recording, end: Math.min(recording.end, recording.start + 30) }) },
        "More like this",
      ),
    );
  }

  function listValues() {
    const counts = points.values.map(() => 0);
    for (const code of points.codes) counts[code]++;
    const codes = [...counts.keys()].sort((a, b) => counts[b] - counts[a]);
    const entries = codes.slice(0, MOST_IN_LEGEND).map((code) => {
      const entry = h(
        "button",
        { "aria-pressed": false },
        swatch(points.colours[code]),
        h("span", {}, points.values[code] || "(none)"),
        h("small", {}, count(counts[code])),
      );
      entry.onclick = () => {
        scatter.showOnly(scatter.only === code ? -1 : code);
        for (const other of entries) other.ariaPressed = other === entry && scatter.only === code;
      };
      return entry;
    });
    const rest = codes.length - entries.length;
    fill(
      legend,
      entries.map((entry) => h("li", {}, entry)),
      rest > 0 && h("li.muted", {}, `and ${count(rest)} more`),
    );
  }

  async function recolour(column) {
    const next = await ask("map", { by: column });
    history.replaceState(null, "", view("map", { by: column }));
    if (next.ids.length !== points.ids.length) return location.reload();
    scatter.colour((points = next));
    listValues();
  }

  const scatter = new Scatter(canvas, points, hover, describe);
  const zoomButton = (text, name, factor) =>
    Object.assign(
      button(text, () => scatter.magnify(factor)),
      { ariaLabel: name },
    );
  listValues();
  describe(-1);
  return {
    focus: canvas,
    content: [
      heading(
        "Map",
        "Each dot is a recording. Those that sound alike lie together.",
        choice("Colour by", archive.columns, by, recolour),
      ),
      h(
        "div.columns",
        {},
        h(
          "div.plot.panel",
          {},
          canvas,
          tip,
          h(
            "div.zoom.row",
            {},
            zoomButton("+", "Zoom in", 1.6),
            zoomButton("−", "Zoom out", 1 / 1.6),
            zoomButton("All", "Show all", 0),
          ),
        ),
        h("div.side", {}, chosen, h("section.panel.key", {}, legend)),
      ),
    ],
    keys: {
      ArrowLeft: () => scatter.step(-1, 0),
      ArrowRight: () => scatter.step(1, 0),
      ArrowUp: () => scatter.step(0, -1),
      ArrowDown: () => scatter.step(0, 1),
      "+": () => scatter.magnify(1.6),
      "=": () => scatter.magnify(1.6),
      "-": () => scatter.magnify(1 / 1.6),
      0: () => scatter.magnify(0),
      " ": () => chosen.querySelector(".tile")?.click(),
      Enter: () => chosen.querySelector("a")?.click(),
    },
  };
}
