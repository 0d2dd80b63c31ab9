// The labelling loop: label a few, train, review the least certain, and export.

import { archive, ask, download, put } from "./api.js";
import { button, empty, fill, h, heading, notify, slowButton, withKey } from "./dom.js";
import { recordingLink, tile } from "./excerpts.js";
import { draftField } from "./fields.js";
import { count, duration, percent } from "./format.js";
import { stop } from "./player.js";

const REASONS = {
  varied: "A varied sample to start from",
  uncertain: "The least certain first",
  disputed: "Labels that the classifier disputes",
};

export async function labelView() {
  const [desk, upcoming, tally] = [h("div"), h("div"), h("div")];
  const verdict = h(
    "p.muted",
    { role: "status" },
    "Takes a moment, and brings up the recordings that it is least sure of.",
  );
  const counts = new Map(); // In order of first use, so that a class keeps its number key.
  const done = [];
  let reason;
  let queue = [];
  let field = null;
  let isSaving = false;

  const tallyUp = (label, change) => label && counts.set(label, (counts.get(label) ?? 0) + change);

  async function fetchQueue() {
    const next = await ask("queue");
    ({ reason, recordings: queue } = next);
    for (const label of counts.keys()) counts.set(label, 0);
    for (const { label, count: number } of next.classes) counts.set(label, number);
    show();
  }

  const advance = () => (queue.length ? show() : fetchQueue());

  async function give(label) {
    const [current] = queue;
    if (!current || !label?.trim() || isSaving) return;
    isSaving = true;
    try {
      const saved = await field.save(
        [...counts.keys()].find((known) => known.toLowerCase() === label.trim().toLowerCase()) ?? label,
      );
      tallyUp(current.label, -1);
      tallyUp(saved.label, 1);
      done.push({ before: current, label: saved.label });
      queue = queue.filter((each) => each.id !== current.id);
      await advance();
    } finally {
      isSaving = false;
    }
  }

  async function undo() {
    if (!done.length) return;
    const { before, label } = done.pop();
    await put(`recordings/${before.id}/label`, "");
    tallyUp(label, -1);
    tallyUp(before.label, 1);
    queue = [before, ...queue.filter((each) => each.id !== before.id)];
    show();
    notify(`Took back “${label}”`);
  }

  function skip() {
    if (queue.length) queue.push(queue.shift());
    show();
  }

  async function train() {
    const { labelled, classes, tested, right } = await ask("train", {}, { method: "POST" });
    const result = tested ? ` It got ${count(right)} of ${count(tested)} right when they were held out.` : "";
    fill(verdict, `Learned ${count(classes)} classes from ${count(labelled)} recordings.${result}`);
    await fetchQueue();
  }

  function show() {
    stop();
    const classes = [...counts.keys()];
    const total = [...counts.values()].reduce((sum, number) => sum + number, 0);
    fill(
      tally,
      h("p.muted", {}, `${count(total)} of ${count(archive.recordings)} recordings`),
      h(
        "ul.tally",
        {},
        classes.map((label) => h("li", {}, h("span", {}, label), h("small", {}, count(counts.get(label))))),
      ),
    );
    fill(
      upcoming,
      queue.length > 1 && [
        h("p.eyebrow", {}, "Next"),
        h(
          "div.tiles",
          {},
          queue.slice(1, 7).map((each) => tile(each)),
        ),
      ],
    );
    if (!queue.length)
      return fill(desk, empty("Every recording has a label. Train to see which ones the classifier disputes."));
    const [current] = queue;
    const hadFocus = desk.contains(document.activeElement);
    field = draftField(`recordings/${current.id}/label`, {
      placeholder: "Type a class, then Enter",
      "aria-label": "Class",
    });
    field.onkeydown = (event) => (event.key === "Enter" ? give(field.value) : undefined);
    const [guess, confidence] = current.guess ?? [];
    fill(
      desk,
      h(
        "section.panel.current",
        {},
        h("p.eyebrow", {}, REASONS[reason]),
        recordingLink(current, false),
        tile(current, 1200),
        h(
          "small",
          {},
          [
            duration(current.end - current.start),
            ...Object.entries(current.columns)
              .slice(0, 6)
              .map((pair) => pair.join(": ")),
          ].join(" · "),
        ),
        guess &&
          h(
            "div.row",
            {},
            button(withKey(`Accept “${guess}”`, "Y"), () => give(guess), ".primary"),
            h("span.muted", {}, `${percent(confidence)} sure`, current.label && `. It is labelled “${current.label}”`),
          ),
        classes.length > 0 &&
          h(
            "div.row",
            {},
            classes.map((label, place) =>
              button(place < 9 ? withKey(label, String(place + 1)) : label, () => give(label)),
            ),
          ),
        h(
          "div.row",
          {},
          field,
          button("Save", () => give(field.value)),
          h("span.hint"),
          button(withKey("Skip", "S"), skip),
          button(withKey("Undo", "Z"), undo),
        ),
      ),
    );
    if (hadFocus) desk.closest("main").focus();
  }

  await fetchQueue();
  const trainButton = slowButton(withKey("Train", "T"), "Training…", train, ".primary");
  const step = (title, ...content) => h("section.panel.step", {}, h("h2", {}, title), ...content);
  const numberKeys = Array.from({ length: 9 }, (_, place) => [place + 1, () => give([...counts.keys()][place])]);
  return {
    content: [
      heading("Label", "Label a few recordings, train, and review. Every label is saved in the archive at once."),
      h(
        "div.columns",
        {},
        h("div.work", {}, desk, upcoming),
        h(
          "div.side",
          {},
          step("1. Label", tally),
          step("2. Train and review", verdict, trainButton),
          step(
            "3. Export",
            h("p.muted", {}, "The model is trained in full on the labelled audio, for audiolect predict."),
            h(
              "div.row",
              {},
              slowButton("Table", "Writing…", () => download("table", "labels.csv")),
              slowButton("Model", "Training…", () => download("model", "labels.model", "POST")),
            ),
          ),
        ),
      ),
    ],
    keys: {
      ...Object.fromEntries(numberKeys),
      " ": () => desk.querySelector(".tile")?.click(),
      n: () => field?.focus(),
      y: () => give(queue[0]?.guess?.[0]),
      s: skip,
      z: undo,
      t: () => trainButton.click(),
    },
  };
}
