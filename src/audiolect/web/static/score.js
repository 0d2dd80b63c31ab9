// The spectrogram and the timelines of a recording, with its playhead and its selection.

import { address } from "./api.js";
import { h, painter } from "./dom.js";
import { clamp, span } from "./format.js";
import { drawRuler, drawStretches } from "./lanes.js";

const [NARROWEST, USUAL, WIDEST] = [1, 30, 120];

function place(element, { start, end }, frame) {
  const share = (seconds) => `${(100 * seconds) / (frame.end - frame.start)}%`;
  Object.assign(element.style, { left: share(start - frame.start), width: share(end - start) });
}

function timeAt(event, element, frame) {
  const box = element.getBoundingClientRect();
  return frame.start + clamp((event.clientX - box.left) / box.width, 0, 1) * (frame.end - frame.start);
}

export class Score {
  selection = null;
  #redraws = [];
  #picture = h("img.spectrogram", { alt: "Spectrogram", draggable: false });
  #playhead = h("div.playhead");
  #selected = h("div.selection", { hidden: true });
  #window = h("div.window");

  // `lanes` gives the stretches of each timeline by its name.
  constructor(recording, lanes, onseek, onselect) {
    Object.assign(this, { recording, onselect, time: recording.start });
    const rows = Object.entries(lanes).map(([name, stretches]) => {
      const canvas = this.#canvas(`canvas.lane.lane-${name}`, (...surface) =>
        drawStretches(...surface, this.frame, stretches),
      );
      canvas.onpointermove = (event) => {
        const time = timeAt(event, canvas, this.frame);
        const found = stretches.find(({ start, end }) => start <= time && time < end);
        canvas.title = found ? `${found.text} (${span(found)})` : "";
      };
      return canvas;
    });
    const ruler = this.#canvas("canvas.ruler", (...surface) => drawRuler(...surface, this.frame));
    const tracks = h(
      "div.tracks",
      {},
      ruler,
      h("div.picture", {}, this.#picture),
      rows,
      this.#selected,
      this.#playhead,
    );
    const whole = h("canvas");
    painter(whole, (...surface) => drawStretches(...surface, recording, lanes.domains ?? []));
    const overview = h("div.overview", {}, whole, this.#window);
    overview.onclick = (event) => onseek(timeAt(event, overview, recording));
    this.#listenForDrags(tracks, onseek);
    const names = h(
      "div.names",
      {},
      h("span.ruler"),
      h("span.picture", {}, "spectrum"),
      Object.keys(lanes).map((name) => h("span.lane", {}, name)),
    );
    this.element = h("div.score", {}, h("span.whole", {}, "whole"), overview, names, tracks);
    this.#show(recording.start, USUAL);
  }

  moveTo(time) {
    this.time = time;
    const { start, end } = this.frame;
    if (time < start || time > end) this.#show(time - (end - start) / 10, end - start);
    place(this.#playhead, { start: time, end: time }, this.frame);
  }

  zoom(factor) {
    const length = clamp((this.frame.end - this.frame.start) / factor, NARROWEST, WIDEST);
    this.#show(this.time - length / 2, length);
  }

  select(from, to) {
    const [start, end] = [Math.min(from, to), Math.max(from, to)].map((time) => Math.round(100 * time) / 100);
    this.selection = end - start >= 0.05 ? { start, end } : null;
    this.#selected.hidden = !this.selection;
    if (this.selection) place(this.#selected, this.selection, this.frame);
    this.onselect(this.selection);
  }

  #show(from, wanted) {
    const { id, start: first, end: last } = this.recording;
    const length = Math.min(wanted, last - first);
    const start = clamp(from, first, last - length);
    this.frame = { start, end: start + length };
    // The old picture stays while the new one loads, so it must not pass for it.
    const picture = this.#picture;
    picture.classList.add("loading");
    picture.onload = () => picture.classList.remove("loading");
    picture.src = address(`media/${id}.jpg`, this.frame);
    place(this.#window, this.frame, this.recording);
    place(this.#playhead, { start: this.time, end: this.time }, this.frame);
    if (this.selection) place(this.#selected, this.selection, this.frame);
    for (const redraw of this.#redraws) redraw();
  }

  #canvas(selector, draw) {
    const canvas = h(selector);
    this.#redraws.push(painter(canvas, draw));
    return canvas;
  }

  #listenForDrags(tracks, onseek) {
    let anchor = null;
    const isDrag = (event) => Math.abs(event.clientX - anchor.x) > 3;
    tracks.onpointerdown = (event) => {
      anchor = { x: event.clientX, time: timeAt(event, tracks, this.frame) };
      tracks.setPointerCapture(event.pointerId);
    };
    tracks.onpointermove = (event) => {
      if (anchor && isDrag(event)) this.select(anchor.time, timeAt(event, tracks, this.frame));
    };
    tracks.onpointerup = (event) => {
      if (!anchor) return;
      if (!isDrag(event)) this.select(0, 0);
      onseek(this.selection?.start ?? anchor.time);
      anchor = null;
    };
  }
}
