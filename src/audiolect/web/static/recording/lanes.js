// A lane shows stretches, each { start, end, text, colour } and perhaps a `look`, in rows where they overlap.

import { fill, h, painter } from "../dom.js";
import { span } from "../format.js";
import { lengthOf, shareOf, track } from "./axes.js";

const MOST_ROWS = 6;
// With fewer pixels than this for each stretch, they are painted without their names.
const LEAST_PIXELS = 4;
const [LETTER_PIXELS, MOST_LINES] = [6, 7];

const isDark = (colour) =>
  [1, 3, 5].reduce((sum, at, channel) => sum + parseInt(colour.slice(at, at + 2), 16) * [0.3, 0.6, 0.1][channel], 0) <
  150;

export function paintStretches(context, width, height, frame, stretches, rows = 1) {
  const scale = width / lengthOf(frame);
  for (const { start, end, colour, row } of stretches) {
    context.fillStyle = colour ?? "#8a949b";
    context.fillRect(
      (start - frame.start) * scale,
      ((row % rows) * height) / rows,
      Math.max((end - start) * scale, 1),
      height / rows,
    );
  }
}

export class Lane {
  #content = h("div.blocks");
  #canvas = h("canvas");
  #paint = painter(this.#canvas, (...surface) => paintStretches(...surface, this.frame, this.#visible(), this.rows));

  // The text of a lane that `wraps` is shown whole, and the lane grows to hold it.
  constructor(name, stretches, wraps = false) {
    Object.assign(this, { name, wraps, element: track(wraps ? "lane.wraps" : "lane", name, this.#content) });
    this.element.dataset.lane = name;
    this.set(stretches);
  }

  set(stretches) {
    const ends = [];
    this.stretches = stretches.toSorted((a, b) => a.start - b.start);
    for (const stretch of this.stretches) {
      const free = ends.findIndex((end) => end <= stretch.start + 0.002);
      stretch.row = free < 0 ? ends.length : free;
      ends[stretch.row] = stretch.end;
      stretch.lane = this.name;
    }
    this.rows = Math.min(ends.length, MOST_ROWS) || 1;
    this.element.hidden = !stretches.length;
    this.#content.style.setProperty("--rows", this.rows);
    if (this.frame) this.show(this.frame, this.width);
  }

  show(frame, width) {
    const scale = Math.round((1000 * width) / lengthOf(frame));
    if (scale !== this.scale) this.#content.style.minHeight = null;
    Object.assign(this, { frame, width, scale });
    const visible = this.#visible();
    const isCrowded = visible.length * LEAST_PIXELS > width * this.rows;
    fill(this.#content, isCrowded ? this.#canvas : visible.map((each, at) => this.#block(each, visible[at + 1])));
    if (isCrowded) this.#paint();
    // At one zoom it never shrinks, so that what lies below holds still.
    if (this.wraps) this.#content.style.minHeight = `${this.#content.offsetHeight}px`;
  }

  #visible() {
    return this.stretches.filter(({ start, end }) => end > this.frame.start && start < this.frame.end);
  }

  #block(stretch, next) {
    const { frame } = this;
    const { text, colour, look, row } = stretch;
    const start = Math.max(stretch.start, frame.start);
    const end = Math.min(stretch.end, frame.end);
    // Words may run on into the pause after them.
    const room =
      Math.min(this.wraps ? Math.max(end, Math.min(next?.start ?? Infinity, 2 * end - start)) : end, frame.end) - start;
    const pixels = (room * this.width) / lengthOf(frame);
    const fits = this.wraps ? pixels > Math.max(7, text.length / MOST_LINES) * LETTER_PIXELS : pixels > 22;
    const block = h(
      look ? `div.stretch.${look}` : "div.stretch",
      { stretch, title: `${text} (${span(stretch)})` },
      fits && h("span", {}, text),
    );
    Object.assign(block.style, {
      gridRow: (row % this.rows) + 1,
      marginLeft: shareOf(start - frame.start, frame),
      width: shareOf(room, frame),
    });
    block.style.setProperty("--heard", `${(100 * (end - start)) / room}%`);
    if (colour) block.style.setProperty("--shade", colour);
    if (colour && !look) block.style.color = isDark(colour) ? "#fff" : "#1f2328";
    return block;
  }
}
