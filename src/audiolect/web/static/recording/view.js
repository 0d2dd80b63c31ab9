// One recording: its player, its timelines, its words and its labels.

import { likeView, view } from "../address.js";
import { archive, ask, replacing, termTitle } from "../api.js";
import { button, facts, h, heading, withKey } from "../dom.js";
import { savedField, timeField } from "../fields.js";
import { clamp, clock, percent, round } from "../format.js";
import { lengthOf } from "./axes.js";
import { Lane } from "./lanes.js";
import { Marks } from "./marks.js";
import { asDetection, reviewLanes, reviewing } from "./reviewing.js";
import { speakersPanel } from "./speakers.js";
import { Spectrogram } from "./spectrogram.js";
import { Timeline } from "./timeline.js";
import { transcript } from "./transcript.js";
import { transport } from "./transport.js";

const SHOWN_WHOLE = 30;

function stretchesOf({ starts, ends, terms, scores }) {
  const all = terms.map((term, row) => {
    const [text, { colour }] = [termTitle(term), archive.terms[term]];
    return { start: starts[row], end: ends[row], text, label: text, colour, score: scores?.[row] };
  });
  return all.filter(({ text }) => text);
}

// A built-in tier that overlaps has few classes, and each gets a lane.
function lanesOf(name, tier) {
  const { overlaps, needs_model: needsModel } = archive.tiers[name];
  if (needsModel || !overlaps) return [new Lane(name, stretchesOf(tier))];
  const classes = Map.groupBy(stretchesOf(tier), ({ label }) => label);
  return [...classes.keys()]
    .sort()
    .reverse()
    .map((label) => new Lane(label, classes.get(label)));
}

function asPlay({ start, end, id, title, reference_start: from, speed }) {
  const pace = Math.abs(speed - 1) >= 0.005 ? `, at ${percent(speed)} speed` : "";
  const href = view(`recording/${id}`, { start: round(from), end: round(from + (end - start) * speed) });
  return { start, end, href, text: `${title.split("/").at(-1)} from ${clock(from, 0)}${pace}`, label: title };
}

const pickName = (stretch) => stretch && `${stretch.lane} ${stretch.start} ${stretch.label ?? ""}`.trim();

// A link to all of a recording selects nothing.
function selectionIn({ number, query }, recording) {
  const [start, end] = [number("start", 0), number("end", number("start", 0))];
  const isWhole = start <= recording.start && end >= recording.end && !query.has("zoom");
  return { start, end: isWhole ? start : end };
}

function restoreFrame(timeline, selected, { number }) {
  const { recording } = timeline;
  const usual = lengthOf(recording) <= SHOWN_WHOLE ? SHOWN_WHOLE : innerWidth > 820 ? 20 : 10;
  const length = number("zoom", clamp(1.2 * lengthOf(selected), usual, 120));
  timeline.time = clamp(number("t", selected.start), recording.start, recording.end);
  timeline.show(number("from", timeline.time - length / 12), length);
}

function selectionBar(timeline, player, find) {
  const [start, end] = ["start", "end"].map((edge) =>
    timeField(`${edge === "start" ? "Start" : "End"} of the selection`, 2, (seconds) => setEdge(edge, seconds)),
  );

  function setEdge(edge, time) {
    const { selection, frame } = timeline;
    if (edge === "start")
      timeline.select(
        time,
        [selection?.end, frame.end, time + 1].find((each) => each > time),
      );
    else
      timeline.select(
        [selection?.start, frame.start, time - 1].find((each) => each < time),
        time,
      );
  }

  timeline.addEventListener("select", () => {
    start.show(timeline.selection?.start);
    end.show(timeline.selection?.end);
  });
  const hear = () => timeline.selection && player.playFrom(timeline.selection.start, timeline.selection.end);
  const buttons = [button(withKey("Play it", "P"), hear), button(withKey("More like this", "F"), find)];
  return {
    bar: h("div.row", {}, h("span.muted", {}, "Selection"), start, "–", end, buttons),
    keys: { "[": () => setEdge("start", timeline.time), "]": () => setEdge("end", timeline.time), p: hear, f: find },
  };
}

function details(recording, signal) {
  const key = `recordings/${recording.id}/label`;
  let { typed } = recording;
  const change = (body) => ({ path: replacing(key, typed), body });
  const label = savedField(
    { key, subject: recording.title, change, onsaved: (reply) => ({ typed } = reply), signal },
    { value: recording.label, placeholder: "Add a label", "aria-label": "Label" },
  );
  const guess = recording.guess ? [["predicted", `${recording.guess[0]} (${percent(recording.guess[1])})`]] : [];
  const cells = [["label", label], ...guess, ...Object.entries(recording.columns), ["file", recording.path]];
  return h("section.panel", {}, h("h2", {}, "The whole recording"), facts(cells));
}

export async function recordingView(place) {
  const { id, query, remember, signal } = place;
  const [recording, { tiers, cues, machine_made: isMachineMade }, said] = await Promise.all(
    ["", "/timelines", "/marks"].map((part) => ask(`recordings/${id}${part}`)),
  );
  const { events, ...others } = tiers;
  const marks = new Marks(id, said);
  const reviewed = reviewLanes();
  const found = Object.entries(others)
    .reverse()
    .flatMap(([name, tier]) => lanesOf(name, tier));
  const plays = new Lane("plays", []);
  const lanes = [...reviewed, plays, ...found, new Lane(isMachineMade ? "transcript" : "subtitles", cues, true)];
  const timeline = new Timeline(recording, new Spectrogram(id), lanes);
  const hear = (stretch) => {
    timeline.pick(stretch);
    player.playFrom(stretch.start);
  };
  const words = transcript(cues, isMachineMade, hear);
  const selected = selectionIn(place, recording);
  restoreFrame(timeline, selected, place);
  const player = await transport(recording, timeline, place, words.follow);
  const stored = events ? stretchesOf(events).map(asDetection) : [];
  const review = reviewing({ id, timeline, marks, stored, lanes: reviewed, playFrom: player.playFrom, signal });
  const find = () => (location.hash = likeView({ id, ...(timeline.selection ?? timeline.frame) }));
  const selection = selectionBar(timeline, player, find);
  const speakers = lanes.find(({ name, stretches }) => name === "speakers" && stretches.length);

  const picked = lanes.flatMap((lane) => lane.stretches).find((each) => pickName(each) === query.get("pick"));
  const { start, end } = selected;
  const named = reviewed[0].stretches.find((each) => each.start === start && each.end === end);
  timeline.select(start, end, picked ?? named ?? null);
  timeline.addEventListener("select", () =>
    remember({ start: null, end: null, ...timeline.selection, pick: pickName(timeline.picked) }),
  );
  const keepFrame = () => remember({ from: round(timeline.frame.start), zoom: round(lengthOf(timeline.frame)) });
  timeline.addEventListener("frame", keepFrame);
  keepFrame();

  ask(`recordings/${id}/plays`).then((heard) => plays.set(heard.map(asPlay)));
  const nudge = (sign) => (event) => player.seek(timeline.time + sign * (event.shiftKey ? 60 : 1));
  const [zoomIn, zoomOut] = [2, 0.5].map((factor) => () => timeline.zoom(factor));
  const zoom = [button("Zoom in", zoomIn), button("Zoom out", zoomOut)];
  const deck = h(
    "section.panel.deck",
    {},
    h("div.row", {}, player.controls, zoom),
    words.caption,
    timeline.element,
    selection.bar,
    review.content,
  );
  const below = h(
    "div.below",
    {},
    details(recording, signal),
    speakers && speakersPanel(recording, speakers, marks, hear, signal),
  );
  return {
    content: [heading(recording.title, "", player.settings), h("div.beside", {}, deck, words.panel), below],
    keys: {
      ...selection.keys,
      ...review.keys,
      " ": player.toggle,
      g: () => player.time.focus(),
      ArrowLeft: nudge(-1),
      ArrowRight: nudge(1),
      "+": zoomIn,
      "=": zoomIn,
      "-": zoomOut,
    },
  };
}
