// The time axis. A `frame` is the stretch that is on screen: { start, end }.

import { h } from "../dom.js";
import { clamp, clock } from "../format.js";

const STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const TICK_PIXELS = 70;

export const lengthOf = ({ start, end }) => end - start;
export const shared = (a, b) => Math.max(Math.min(a.end, b.end) - Math.max(a.start, b.start), 0);
export const shareOf = (seconds, frame) => `${(100 * seconds) / lengthOf(frame)}%`;

export function place(element, stretch, frame) {
  Object.assign(element.style, {
    left: shareOf(stretch.start - frame.start, frame),
    width: shareOf(lengthOf(stretch), frame),
  });
}

export function timeAt(event, element, frame) {
  const box = element.getBoundingClientRect();
  return frame.start + clamp((event.clientX - box.left) / box.width, 0, 1) * lengthOf(frame);
}

export function ticks(frame, width) {
  const step = STEPS.find((seconds) => (seconds * width) / lengthOf(frame) > TICK_PIXELS) ?? 86400;
  const last = frame.end - (0.6 * TICK_PIXELS * lengthOf(frame)) / width;
  const marks = [];
  for (let tick = Math.ceil(frame.start / step); tick * step < last; tick++) {
    const text = clock(tick * step, step < 0.1 ? 2 : step < 1 ? 1 : 0);
    marks.push(h("span", { style: { left: shareOf(tick * step - frame.start, frame) } }, text));
  }
  return marks;
}

// A row of the timeline, with its name beside it.
export const track = (kind, name, ...content) => h(`div.track.${kind}`, {}, h("span.name", {}, name), ...content);
