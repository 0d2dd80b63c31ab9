// A recording's time axis: an overview of the whole, and a part of it with its lanes, playhead and selection.

import { fill, h, painter } from "../dom.js";
import { clamp, round } from "../format.js";
import { lengthOf, place, ticks, timeAt, track } from "./axes.js";
import { paintStretches } from "./lanes.js";

const [NARROWEST, SHORTEST_SELECTION] = [0.1, 0.01];

// Its events are "seek", which asks for the time in its detail, and "frame" and "select", which tell of a change.
export class Timeline extends EventTarget {
  selection = null;
  // The stretch of a lane that the selection started from.
  picked = null;
  #playhead = h("div.playhead");
  #selected = h(
    "div.selection",
    { hidden: true },
    ["start", "end", "whole"].map((part) => h(`div.grip.${part}`, { grip: part })),
  );
  #overlay = h("div.overlay", {}, this.#selected, this.#playhead);
  #window = h("div.window");
  #ruler = h("div.ruler");

  constructor(recording, spectrogram, lanes) {
    super();
    Object.assign(this, { recording, spectrogram, lanes, time: recording.start });
    const rows = [track("scale", "", this.#ruler), spectrogram.element, lanes.map((lane) => lane.element)];
    const tracks = h("div.tracks", {}, rows, this.#overlay);
    this.element = h("div.timeline", {}, this.#overview(), tracks);
    this.#listen(tracks);
    new ResizeObserver(() => requestAnimationFrame(() => this.#drawLanes())).observe(this.#ruler);
  }

  // The frame follows, unless it had been moved away from the playhead and this is no `jump`.
  moveTo(time, jump) {
    const isInside = (at) => this.frame.start <= at && at <= this.frame.end;
    if (!isInside(time) && (jump || isInside(this.time))) this.show(time - lengthOf(this.frame) / 10);
    this.time = time;
    place(this.#playhead, { start: time, end: time }, this.frame);
  }

  zoom(factor, fixed = clamp(this.time, this.frame.start, this.frame.end)) {
    const length = clamp(lengthOf(this.frame) / factor, NARROWEST, lengthOf(this.recording));
    this.show(fixed - ((fixed - this.frame.start) * length) / lengthOf(this.frame), length);
  }

  show(from, wanted = lengthOf(this.frame)) {
    const length = clamp(wanted, NARROWEST, lengthOf(this.recording));
    const start = clamp(from, this.recording.start, this.recording.end - length);
    this.frame = { start, end: start + length };
    this.spectrogram.show(this.frame);
    place(this.#window, this.frame, this.recording);
    place(this.#playhead, { start: this.time, end: this.time }, this.frame);
    if (this.selection) place(this.#selected, this.selection, this.frame);
    this.#drawLanes();
    this.#tell("frame");
  }

  select(from, to, picked = this.picked) {
    const within = (time) => round(clamp(time, this.recording.start, this.recording.end));
    const [start, end] = [within(Math.min(from, to)), within(Math.max(from, to))];
    this.selection = round(end - start) >= SHORTEST_SELECTION ? { start, end } : null;
    this.picked = this.selection && picked;
    this.#selected.hidden = !this.selection;
    if (this.selection) place(this.#selected, this.selection, this.frame);
    this.#tell("select");
  }

  pick(stretch) {
    this.select(stretch.start, stretch.end, stretch);
    const spare = Math.max(lengthOf(this.frame) - lengthOf(stretch), 0);
    if (stretch.end > this.frame.end && spare) this.show(stretch.start - spare / 4);
    this.#tell("seek", stretch.start);
  }

  #tell(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }

  #drawLanes() {
    const width = this.#ruler.clientWidth;
    if (!width) return;
    fill(this.#ruler, ticks(this.frame, width));
    for (const lane of this.lanes) lane.show(this.frame, width);
  }

  #overview() {
    const [canvas, scale] = [h("canvas"), h("div.ruler")];
    const domains = this.lanes.find(({ name }) => name === "domains")?.stretches ?? [];
    painter(canvas, (context, width, height) => {
      paintStretches(context, width, height, this.recording, domains);
      fill(scale, ticks(this.recording, width));
    });
    const overview = h("div.overview", {}, scale, h("div.strip", {}, canvas, this.#window));
    const centre = (event) => {
      const time = timeAt(event, overview, this.recording);
      this.show(time - lengthOf(this.frame) / 2);
      this.#tell("seek", time);
    };
    overview.onpointerdown = (event) => {
      overview.setPointerCapture(event.pointerId);
      centre(event);
    };
    overview.onpointermove = (event) => void (overview.hasPointerCapture(event.pointerId) && centre(event));
    return track("whole", "whole", overview);
  }

  #listen(tracks) {
    let press = null;
    const at = (event) => timeAt(event, this.#overlay, this.frame);
    tracks.onpointerdown = (event) => {
      if (event.button) return;
      const { target, clientX: x } = event;
      press = {
        x,
        time: at(event),
        grip: target.grip,
        stretch: target.closest(".stretch")?.stretch,
        ...this.selection,
      };
      tracks.setPointerCapture(event.pointerId);
    };
    tracks.onpointermove = (event) => {
      if (!press || !(press.isDrag ||= Math.abs(event.clientX - press.x) > 3)) return;
      const { grip, start, end, time } = press;
      const shift = at(event) - time;
      if (grip) this.select(start + (grip === "end" ? 0 : shift), end + (grip === "start" ? 0 : shift));
      else this.select(time, at(event), null);
    };
    tracks.onpointerup = () => {
      if (!press) return;
      const { isDrag, stretch, time } = press;
      press = null;
      if (!isDrag && stretch) return this.pick(stretch);
      if (!isDrag) this.select(0, 0);
      this.#tell("seek", this.selection?.start ?? time);
    };
    tracks.onpointercancel = () => (press = null);
    tracks.onwheel = (event) => {
      const across = event.shiftKey
        ? event.deltaX || event.deltaY
        : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
      if (!event.ctrlKey && !across) return;
      event.preventDefault();
      if (event.ctrlKey) this.zoom(Math.exp(-event.deltaY / 200), at(event));
      else this.show(this.frame.start + (across * lengthOf(this.frame)) / this.#ruler.clientWidth);
    };
  }
}
