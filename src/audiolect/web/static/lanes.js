// Drawing timelines on a canvas. A `frame` is the stretch that is on screen: { start, end }.

import { archive, termTitle } from "./api.js";
import { clock } from "./format.js";

const FONT = "11px Inter, system-ui, sans-serif";
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30];

export function stretchesOf({ ends, terms }, start) {
  return ends
    .map((end, step) => ({
      start: step ? ends[step - 1] : start,
      end,
      text: termTitle(terms[step]),
      colour: archive.terms[terms[step]].colour,
    }))
    .filter(({ text }) => text);
}

const isDark = (colour) =>
  [1, 3, 5].reduce((sum, at, channel) => sum + parseInt(colour.slice(at, at + 2), 16) * [0.3, 0.6, 0.1][channel], 0) <
  150;

export function drawStretches(context, width, height, frame, stretches) {
  const scale = width / (frame.end - frame.start);
  Object.assign(context, { font: FONT, textBaseline: "middle" });
  for (const { start, end, text, colour } of stretches) {
    if (end < frame.start || start > frame.end) continue;
    const left = Math.max((start - frame.start) * scale, 0);
    const length = Math.min((end - frame.start) * scale, width) - left;
    context.fillStyle = colour;
    context.fillRect(left, 0, length > 3 ? length - 1 : length, height);
    if (length < 24 || height < 20) continue;
    context.save();
    context.beginPath();
    context.rect(left, 0, length - 3, height);
    context.clip();
    context.fillStyle = isDark(colour) ? "#fff" : "#1f2328";
    context.fillText(text, left + 4, height / 2 + 1);
    context.restore();
  }
}

export function drawRuler(context, width, height, frame) {
  const scale = width / (frame.end - frame.start);
  const step = TICKS.find((seconds) => seconds * scale > 70) ?? 60;
  Object.assign(context, { font: FONT, fillStyle: "#656a72" });
  for (let tick = Math.ceil(frame.start / step); tick * step < frame.end; tick++) {
    const left = (tick * step - frame.start) * scale;
    context.fillRect(left, height - 14, 1, 14);
    context.fillText(clock(tick * step, step < 1 ? 1 : 0), left + 4, height - 5);
  }
}
