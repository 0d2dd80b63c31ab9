// Labelling the selection, and accepting, moving or rejecting detections.

import { Refusal, ask } from "../api.js";
import { button, fill, h, notify, singleButton, withKey } from "../dom.js";
import { classField } from "../fields.js";
import { count, counted, percent, span } from "../format.js";
import { classButtons, classKeys } from "../training.js";
import { lengthOf, shared } from "./axes.js";
import { Lane } from "./lanes.js";
import { mark, uncovered } from "./marks.js";

const OWN_COLOUR = "#2f8a5e";

export const reviewLanes = () => ["events", "labels", "reviewed"].map((name) => new Lane(name, []));

export function reviewing({ id, timeline, marks, stored, lanes: [events, labels, reviewed], playFrom, signal }) {
  const [verdicts, choices, source] = [h("div.row.verdicts"), h("div.row"), h("small")];
  const saved = h("p.row.saved", { role: "status" });
  let detections = stored;
  const detection = () => (timeline.picked?.lane === "events" ? timeline.picked : null);
  const colourOf = (label) => stored.find((each) => each.label === label)?.colour ?? OWN_COLOUR;

  function selection() {
    if (!timeline.selection) throw new Refusal("select a stretch first: drag across the spectrogram");
    return timeline.selection;
  }

  // A rejection vouches for its time, so taking it back takes that back too.
  function withItsReview(own) {
    const isInside = (each) => own.kind === "rejected" && own.start <= each.start && each.end <= own.end;
    return [own, ...marks.of("reviewed").filter(isInside)];
  }

  async function change(said, add, remove) {
    const answered = detection();
    if (!(await marks.change(said, add, remove))) return false;
    timeline.select(0, 0);
    if (answered) step(1, answered);
    return true;
  }

  // With a detection or a label picked, this accepts, moves or renames that one.
  function give(label) {
    const [added, own, found] = [mark("event", selection(), label), timeline.picked?.mark, detection()];
    const isKept = found?.label === label && found.start === added.start && found.end === added.end;
    return change(
      `Saved “${label}” at ${span(added)}`,
      found && !isKept ? [added, mark("replaced", found, found.label)] : [added],
      own && own.kind !== "reviewed" ? withItsReview(own) : [],
    );
  }

  function accept() {
    const label = detection()?.label ?? timeline.picked?.mark?.label;
    return label && give(label);
  }

  function reject() {
    const [found, own] = [detection(), timeline.picked?.mark];
    if (own) return change(`Removed “${timeline.picked.text}” at ${span(own)}`, [], withItsReview(own));
    if (!found) return;
    // Where another detection still waits for its verdict, nothing is known yet.
    const background = uncovered(
      found,
      events.stretches.filter((other) => other !== found),
    );
    const added = [mark("rejected", found, found.label), ...background.map((part) => mark("reviewed", part))];
    return change(`Rejected “${found.label}” at ${span(found)}`, added);
  }

  function vouch() {
    const [part, own] = [selection(), timeline.picked?.mark];
    const waiting = events.stretches.filter((each) => shared(each, part)).length;
    if (waiting && !confirm(`${counted(waiting, "detection")} here had no verdict. Count as background?`)) return;
    timeline.picked = null;
    return change(`Marked ${span(part)} as reviewed`, [mark("reviewed", part)], own?.kind === "reviewed" ? [own] : []);
  }

  function step(direction, from = detection()) {
    const order = (a, b) => a.start - b.start || a.end - b.end || a.label.localeCompare(b.label);
    const here = from ?? { start: timeline.time, end: 0, label: "" };
    const next = events.stretches
      .filter((each) => direction * order(each, here) > 0)
      .sort(order)
      .at(direction > 0 ? 0 : -1);
    if (!next) return notify(`There is no ${direction > 0 ? "later" : "earlier"} detection to review`);
    timeline.pick(next);
    playFrom(next.start, next.end);
  }

  function showPicked() {
    const { picked } = timeline;
    const [found, own] = [detection(), picked?.mark];
    const isMoved =
      picked && lengthOf(picked) + lengthOf(timeline.selection) - 2 * shared(picked, timeline.selection) > 0.001;
    const waiting = events.stretches.length;
    const acceptance = (text) => singleButton(withKey(text, "Y"), accept, ".primary");
    const hint = timeline.selection ? "Drag its edges or its top to move it" : "Drag to select a stretch, or click one";
    const name = picked?.href ? h("a", { href: picked.href }, picked.text) : picked?.text;
    fill(
      verdicts,
      found && [acceptance(isMoved ? "Accept here" : "Accept"), singleButton(withKey("Reject", "X"), reject)],
      own && [isMoved && own.kind === "event" && acceptance("Move here"), singleButton(withKey("Remove", "X"), reject)],
      h("span.hint.picked", {}, h("span.muted", {}, picked ? `${picked.lane}: ` : hint), name),
      waiting > 0 && button(withKey(`Next of ${count(waiting)} to review`, "J"), () => step(1)),
    );
  }

  function showMarks() {
    const shown = (own, text, more) => ({ start: own.start, end: own.end, text, mark: own, ...more });
    events.set(marks.unanswered(detections));
    labels.set([
      ...marks.of("event").map((own) => shown(own, own.label, { colour: colourOf(own.label) })),
      ...marks.of("rejected").map((own) => shown(own, own.label, { look: "rejected" })),
    ]);
    reviewed.set(marks.of("reviewed").map((own) => shown(own, "reviewed")));
    field.offer([...new Set([...marks.classes, ...detections.map(({ label }) => label)])]);
    fill(choices, classButtons(marks.classes, give), field, singleButton(withKey("Mark as reviewed", "V"), vouch));
    const last = marks.history.get().at(-1);
    fill(saved, last && [h("span.hint", {}, last.said), singleButton(withKey("Undo", "Z"), undo)]);
    showPicked();
  }

  function undo() {
    timeline.select(0, 0);
    return marks.undo();
  }

  // A detector that was trained in the explorer speaks in place of the archive's.
  async function detect() {
    if (!(await ask("stretches/training")).report) return;
    fill(source, "The detector that was last trained here is listening to this recording…");
    const found = await ask(`recordings/${id}/detections`).finally(() => fill(source));
    if (!found || signal.aborted) return;
    detections = found.map((each) => asDetection({ ...each, colour: colourOf(each.label) }));
    fill(source, "The events are those of the detector that was last trained here.");
    if (detection()) timeline.select(timeline.selection.start, timeline.selection.end, null);
    showMarks();
  }

  const field = classField(give);
  timeline.addEventListener("select", showPicked);
  marks.addEventListener("change", showMarks);
  showMarks();
  detect();
  return {
    content: [verdicts, choices, saved, source],
    keys: {
      ...classKeys(() => marks.classes, give),
      n: field.focus,
      y: accept,
      x: reject,
      v: vouch,
      z: undo,
      j: () => step(1),
      k: () => step(-1),
    },
  };
}

export function asDetection({ start, end, label, score, colour }) {
  return {
    start,
    end,
    label,
    colour,
    look: "detected",
    text: score === undefined ? label : `${label} ${percent(score)}`,
  };
}
