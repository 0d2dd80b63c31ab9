// The labelling loop: label a few recordings, train, review the least certain, and export.

import { Refusal, STATUS, archive, ask, keptList, put, replacing } from "./api.js";
import { button, fill, h, heading, singleButton, withKey } from "./dom.js";
import { recordingLink, tile } from "./excerpts.js";
import { classField } from "./fields.js";
import { count, counted, duration, percent } from "./format.js";
import { stop } from "./player.js";
import { classButtons, classKeys, step, tallyOf, trainingSteps } from "./training.js";

const UNDOABLE = 200;
const REASONS = {
  varied: "A varied sample",
  uncertain: "The least certain first",
  disputed: "A label that the classifier disputes",
};

function describeReport({ labelled, classes, tested, right, guessed, unguessed }) {
  const result = tested
    ? `In cross-validation it got ${count(right)} of ${count(tested)} right (${percent(right / tested)}).`
    : "They are too few to test it on.";
  const reach = unguessed ? ` It has guessed ${count(guessed)} of the ${count(guessed + unguessed)} others.` : "";
  return `Learned ${count(classes)} classes from ${count(labelled)} recordings. ${result}${reach}`;
}

function question(current, give) {
  const [guess, confidence] = current.guess ?? [];
  const cells = Object.entries(current.columns).filter(([, cell]) => cell);
  const details = [duration(current.end - current.start), ...cells.slice(0, 6).map((pair) => pair.join(": "))];
  return [
    h("p.eyebrow", {}, REASONS[current.reason]),
    recordingLink(current, false),
    h("div.lead", {}, tile(current, 1200)),
    h("small", {}, details.join(" · ")),
    h(
      "div.row",
      {},
      guess && singleButton(withKey(`Accept “${guess}”`, "Y"), () => give(guess), current.label ? "" : ".primary"),
      guess && h("span.muted", {}, `${percent(confidence)} sure`),
      current.label && singleButton(withKey(`Keep “${current.label}”`, "K"), () => give(current.label)),
    ),
  ];
}

export async function labelView({ query, number, remember, signal }) {
  const [asked, choices, upcoming, tally] = [h("div.asked"), h("div.row"), h("div"), h("div")];
  const saved = h("p.row.saved", { role: "status" });
  const [done, skipped] = [keptList("labelled"), keptList("skipped")];
  let [queue, classes, isBusy] = [[], [], false];
  const labels = () => classes.map(([label]) => label);
  const without = (id) => queue.filter((each) => each.id !== id);

  async function fetchQueue() {
    ({ classes, recordings: queue } = await ask("queue", {}, { method: "POST", body: skipped.get().join(" ") }));
  }

  // One action at a time, so that none is taken on a recording that is not on screen yet.
  const action =
    (work) =>
    async (...values) => {
      if (isBusy) return false;
      isBusy = true;
      try {
        await work(...values);
        if (!queue.length) await fetchQueue();
        return true;
      } finally {
        isBusy = false;
        show();
      }
    };

  async function save(recording, was, label, onconflict) {
    try {
      const reply = await put(replacing(`recordings/${recording.id}/label`, was), label);
      ({ classes } = reply);
      training.markStale();
      return reply.typed;
    } catch (error) {
      if (error.status !== STATUS.conflict) throw error;
      onconflict?.();
      await fetchQueue();
      throw new Refusal(`The label of ${recording.title} was left as it is. ${error.message}.`);
    }
  }

  const give = action(async (label) => {
    const [current] = queue;
    if (!current || !label) return;
    const typed = await save(current, current.typed, label);
    done.set([...done.get(), { before: current, typed }].slice(-UNDOABLE));
    queue = without(current.id);
  });

  const undo = action(async () => {
    const { before, typed } = done.get().at(-1) ?? {};
    if (!before) return;
    const forget = () => done.set(done.get().slice(0, -1));
    await save(before, typed, before.typed, forget);
    forget();
    queue = [before, ...without(before.id)];
  });

  const skip = action(() => queue.length && skipped.set([...skipped.get(), queue.shift().id]));
  const bringBack = action(() => skipped.set([]));

  function nothingLeft() {
    const { length } = skipped.get();
    if (length) return h("p.empty", {}, button(`Bring back ${counted(length, "skipped recording")}`, bringBack));
    return h("p.empty", {}, "Every recording has a label. Train to see which ones the classifier disputes.");
  }

  let onScreen = null;

  function show() {
    if (signal.aborted) return;
    const [current] = queue;
    const last = done.get().at(-1);
    const total = classes.reduce((sum, [, size]) => sum + size, 0);
    const hadFocus = work.contains(document.activeElement);
    remember({ at: current?.id, why: current?.reason });
    if (!current || current !== onScreen) {
      stop();
      fill(asked, current ? question(current, give) : nothingLeft());
    }
    onScreen = current;
    answers.hidden = !current;
    field.offer(labels());
    fill(choices, classButtons(labels(), give));
    fill(tally, h("p.muted", {}, `${count(total)} of ${count(archive.recordings)} recordings`), tallyOf(classes));
    const next = queue.slice(1, 7).map((each) => tile(each));
    fill(upcoming, next.length > 0 && [h("p.eyebrow", {}, "Next"), h("div.tiles", {}, next)]);
    const text = last && h("span.hint", {}, `Saved “${last.typed}” for `, recordingLink(last.before, false));
    fill(saved, last && [text, singleButton(withKey("Undo", "Z"), undo)]);
    if (hadFocus && !work.contains(document.activeElement)) work.closest("main").focus({ preventScroll: true });
  }

  const field = classField(give);
  const answers = h(
    "div.asked",
    {},
    choices,
    h("div.row", {}, field, h("span.hint"), singleButton(withKey("Skip", "S"), skip)),
  );
  const work = h("div.work", {}, h("section.panel.current", {}, asked, answers, saved), upcoming);
  const training = trainingSteps({
    labels: "recordings",
    invitation: "Trains the classifier, tests it, and brings up what it disputes or is least sure of.",
    describe: describeReport,
    use: "The model is the classifier above, for audiolect predict.",
    ontrained: () => fetchQueue().then(show),
    signal,
  });
  await fetchQueue();
  const left = number("at") && (await ask(`recordings/${number("at")}`).catch(() => null));
  if (left && !left.label) queue = [{ ...left, reason: query.get("why") }, ...without(left.id)];
  show();
  return {
    content: [
      heading("Label", "Label a few recordings, train, and review. Every label is saved in the archive at once."),
      h("div.columns", {}, work, h("div.side", {}, step("1. Label", tally), training.steps)),
    ],
    keys: {
      ...classKeys(labels, give),
      ...training.keys,
      n: field.focus,
      y: () => give(queue[0]?.guess?.[0]),
      k: () => give(queue[0]?.label),
      s: skip,
      z: undo,
    },
  };
}
