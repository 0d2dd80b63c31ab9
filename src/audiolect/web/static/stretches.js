// The stretches that have been labelled, and the detector that learns from them.

import { view } from "./address.js";
import { archive, ask } from "./api.js";
import { empty, h, heading } from "./dom.js";
import { recordingLink } from "./excerpts.js";
import { counted, duration } from "./format.js";
import { step, tallyOf, trainingSteps } from "./training.js";

const HOW = [
  "Open a recording. Drag across a sound and give it a class, or accept, move or reject a detection.",
  "When every event in a part has its label, select that part and mark it as reviewed.",
  "Only labelled and reviewed time is trained on and exported. The rest is not taken for background.",
];

export async function stretchesView({ signal }) {
  const { classes, recordings } = await ask("stretches");
  const training = trainingSteps({
    labels: "stretches",
    invitation: "Trains a detector. Each recording that you open then shows what it finds.",
    describe: ({ classes: number, labelled }) =>
      `Learned ${counted(number, "class", "classes")} from ${counted(labelled, "event")}. Open a recording to review what it finds.`,
    use: "The model is the detector above, for audiolect segment and index.",
    ontrained: () => {},
    signal,
  });
  const rows = recordings.map((each) =>
    h(
      "li.result",
      {},
      h("div.what", {}, recordingLink(each, false)),
      h("small", {}, `${counted(each.events, "event")} in ${duration(each.seconds)} reviewed`),
    ),
  );
  const detected = Object.values(archive.terms).filter(({ tier, term }) => tier === "events" && term);
  const links = [
    h("a.button", { href: view("search") }, "Find a recording"),
    detected.map(({ term }) => h("a.button", { href: view("search", { class: term }) }, `Review ${term}`)),
  ];
  const how = h(
    "section.panel.step",
    {},
    HOW.map((line) => h("p", {}, line)),
    h("div.row", {}, links),
  );
  const work = h("div.work", {}, how, rows.length ? h("ul.panel", {}, rows) : empty("No stretch has a label yet."));
  const tally = classes.length ? tallyOf(classes) : h("p.muted", {}, "No events yet");
  return {
    content: [
      heading("Stretches", "Label sounds inside long recordings, and train a detector on them."),
      h("div.columns", {}, work, h("div.side", {}, step("1. Label", tally), training.steps)),
    ],
    keys: training.keys,
  };
}
