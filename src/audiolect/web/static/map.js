// The map of the archive.

import { likeView, view } from "./address.js";
import { archive, ask } from "./api.js";
import { button, choice, facts, fill, h, heading, paged, swatch } from "./dom.js";
import { recordingLink, tile } from "./excerpts.js";
import { count, duration, round } from "./format.js";
import { stop } from "./player.js";
import { Scatter } from "./scatter.js";

const LEGEND_PAGE = 100;

export async function mapView(place) {
  const { query, number, remember } = place;
  const by = query.get("by") ?? archive.columns[0];
  const points = await ask("map", { by });
  const canvas = h("canvas", {
    tabIndex: 0,
    role: "application",
    "aria-label": "Map of the recordings. Arrow keys choose one.",
  });
  const tip = h("div.tip", { hidden: true });
  const chosen = h("section.chosen.lead.panel", { "aria-live": "polite" });
  const nameOf = (code) => points.values[code] || "(none)";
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
    if (point === hovered) fill(tip, h("div", {}, title), h("small", {}, nameOf(points.codes[point])));
  }

  async function describe(point) {
    remember({ chosen: points.ids[point] });
    stop();
    if (point < 0) return fill(chosen, h("p.muted", {}, "Click a dot, or press an arrow key, to hear a recording."));
    const recording = await ask(`recordings/${points.ids[point]}`);
    if (point !== scatter.chosen) return;
    const known = Object.entries({
      length: duration(recording.end - recording.start),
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

  function legendEntry(_, code) {
    const entry = h("button", { "aria-pressed": scatter.only === code }, [
      swatch(points.colours[code]),
      h("span", {}, nameOf(code)),
      h("small", {}, count(points.counts[code])),
    ]);
    entry.onclick = () => {
      const isLit = scatter.only !== code;
      scatter.showOnly(isLit ? code : -1);
      remember({ only: isLit && nameOf(code) });
      for (const other of legend.querySelectorAll("li button")) other.ariaPressed = isLit && other === entry;
    };
    return h("li", {}, entry);
  }

  function framing() {
    const [x, y] = scatter.centre.map((at) => round(at, 5) || null);
    return { x, y, zoom: scatter.zoom > 1 && round(scatter.zoom) };
  }

  const recolour = (by) => (location.hash = view("map", { by, ...framing(), chosen: points.ids[scatter.chosen] }));
  const scatter = new Scatter(canvas, points, {
    onhover: hover,
    onchoose: describe,
    onmove: () => remember(framing()),
  });
  const zoomButton = (text, name, factor) =>
    Object.assign(
      button(text, () => scatter.magnify(factor)),
      { ariaLabel: name },
    );
  scatter.moveTo([number("x", 0), number("y", 0)], number("zoom", 1));
  scatter.showOnly(points.values.findIndex((_, code) => nameOf(code) === query.get("only")));
  scatter.choose(points.ids.indexOf(number("chosen")));
  const legend = h("section.panel.legend", {}, paged(h("ul"), points.values, LEGEND_PAGE, legendEntry, place));
  return {
    focus: canvas,
    ready: new Promise(requestAnimationFrame).then(() => {
      legend.scrollTop = (legend.querySelector("[aria-pressed=true]")?.offsetTop ?? 0) - legend.clientHeight / 2;
    }),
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
        h("div.side", {}, chosen, legend),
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
      Enter: () => chosen.querySelector("a")?.click(),
    },
  };
}
