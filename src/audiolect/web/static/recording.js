// One recording: its player, its timelines, its words and its label.

import { archive, ask, likeView } from "./api.js";
import { button, facts, fill, h, heading, withKey } from "./dom.js";
import { savedField } from "./fields.js";
import { clamp, clock, percent, span } from "./format.js";
import { stretchesOf } from "./lanes.js";
import { load, play } from "./player.js";
import { Score } from "./score.js";

export async function recordingView({ id, query, signal }) {
  const [recording, { tiers, cues }] = await Promise.all([ask(`recordings/${id}`), ask(`recordings/${id}/timelines`)]);
  signal.throwIfAborted();
  const lanes = Object.fromEntries(
    archive.tiers.filter((tier) => tiers[tier]).map((tier) => [tier, stretchesOf(tiers[tier], recording.start)]),
  );
  if (cues.length) lanes.subtitles = cues.map((cue) => ({ ...cue, colour: "#e2eff0" }));

  const audio = load(id);
  const now = h("span.now");
  const hint = h("span.muted.hint");
  const showSelection = (selection) =>
    fill(hint, selection ? `Selected ${span(selection)}` : "Drag across the spectrum to select a stretch");
  const score = new Score(recording, lanes, seek, showSelection);
  const togglePlay = () => (audio.paused ? play() : audio.pause());
  const playButton = button("Play", togglePlay, ".primary.play");
  const find = () => (location.hash = likeView({ id, ...(score.selection ?? score.frame) }));

  function showTime(time) {
    score.moveTo(time);
    fill(now, clock(time), h("span.muted", {}, ` / ${clock(recording.end)}`));
  }

  function seek(time) {
    const within = clamp(time, recording.start, recording.end);
    audio.currentTime = within - recording.start;
    showTime(within);
  }

  function follow() {
    if (signal.aborted) return;
    playButton.textContent = audio.paused ? "Play" : "Pause";
    showTime(recording.start + audio.currentTime);
    if (!audio.paused) requestAnimationFrame(follow);
  }

  audio.addEventListener("play", follow, { signal });
  const [start, end] = ["start", "end"].map((name) => Number(query.get(name)) || 0);
  seek(start);
  score.select(start, end || start);

  const label = savedField(`recordings/${id}/label`, {
    value: recording.label,
    placeholder: "Add a label",
    "aria-label": "Label",
  });
  const guess = recording.guess ? [["predicted", `${recording.guess[0]} (${percent(recording.guess[1])})`]] : [];
  const lines = cues.map((cue) => {
    const onclick = () => {
      seek(cue.start);
      score.select(cue.start, cue.end);
      play();
    };
    return h("li", {}, h("button", { onclick }, h("small", {}, clock(cue.start)), h("span", {}, cue.text)));
  });
  const nudge = (sign) => (event) => seek(score.time + sign * (event.shiftKey ? 60 : 1));
  return {
    content: [
      heading(recording.title, recording.path),
      h(
        "section.panel.deck",
        {},
        h(
          "div.row",
          {},
          playButton,
          now,
          hint,
          button("Zoom in", () => score.zoom(2)),
          button("Zoom out", () => score.zoom(0.5)),
          button(withKey("More like this", "F"), find),
        ),
        score.element,
      ),
      h(
        "div.below",
        {},
        h(
          "section.panel",
          {},
          h("h2", {}, "Details"),
          facts([["label", label], ...guess, ...Object.entries(recording.columns)]),
        ),
        lines.length > 0 && h("section.panel", {}, h("h2", {}, "Subtitles"), h("ul.transcript", {}, lines)),
      ),
    ],
    keys: {
      " ": togglePlay,
      ArrowLeft: nudge(-1),
      ArrowRight: nudge(1),
      "[": () => score.select(score.time, score.selection?.end > score.time ? score.selection.end : score.frame.end),
      "]": () =>
        score.select(score.selection?.start < score.time ? score.selection.start : score.frame.start, score.time),
      f: find,
      "+": () => score.zoom(2),
      "=": () => score.zoom(2),
      "-": () => score.zoom(0.5),
    },
  };
}
