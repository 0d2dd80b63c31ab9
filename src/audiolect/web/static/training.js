// The steps that labelled recordings and labelled stretches share: their classes, training and export.

import { Refusal, ask, download } from "./api.js";
import { fill, h, singleButton, slowButton, withKey } from "./dom.js";
import { count } from "./format.js";

const POLL_MS = 400;
const [KEYED_CLASSES, MOST_BUTTONS] = [9, 30];

export const step = (title, ...content) => h("section.panel.step", {}, h("h2", {}, title), ...content);

export function tallyOf(classes) {
  const rows = classes.map(([label, number]) => h("li", {}, h("span", {}, label), h("small", {}, count(number))));
  return h("ul.tally", {}, rows);
}

export const classButtons = (labels, give) =>
  labels
    .slice(0, MOST_BUTTONS)
    .map((label, at) => singleButton(at < KEYED_CLASSES ? withKey(label, at + 1) : label, () => give(label)));

export const classKeys = (labels, give) =>
  Object.fromEntries(
    Array.from({ length: KEYED_CLASSES }, (_, at) => [at + 1, () => labels()[at] && give(labels()[at])]),
  );

// `labels` is "recordings" or "stretches". The model that is downloaded is the one whose report is shown.
export function trainingSteps({ labels, invitation, describe, use, ontrained, signal }) {
  const verdict = h("div.verdict.muted", { role: "status" }, invitation);

  async function follow(status) {
    while (status.doing && !signal.aborted) {
      fill(verdict, `${status.doing}…`);
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      status = await ask(`${labels}/training`);
    }
    const { report, error, warning, current } = status;
    if (error) fill(verdict, h("p.warning", {}, error));
    if (!report) return false;
    fill(verdict, h("p", {}, describe(report)), warning && h("p.warning", {}, warning));
    if (!current) markStale();
    return true;
  }

  function markStale() {
    if (verdict.querySelector("p") && !verdict.querySelector(".stale"))
      verdict.append(h("p.stale", {}, "The labels have changed since."));
  }

  async function train() {
    const isTrained = await follow(await ask(`${labels}/training`, {}, { method: "POST" }));
    if (isTrained && !signal.aborted) await ontrained();
    return isTrained;
  }

  async function downloadModel() {
    if (!(await train())) throw new Refusal("there is no model to download yet");
    await download(`${labels}/model`, `${labels}.model`);
  }

  const trainButton = slowButton(withKey("Train", "T"), "Training…", train, ".primary");
  const exports = [
    slowButton("Table", "Writing…", () => download(`${labels}/table`, `${labels}.csv`)),
    slowButton("Model", "Training…", downloadModel),
  ];
  ask(`${labels}/training`).then(async (status) => (await follow(status)) && status.doing && ontrained());
  return {
    steps: [
      step("2. Train and review", verdict, trainButton),
      step("3. Export", h("p.muted", {}, use), h("div.row", {}, exports)),
    ],
    keys: { t: () => trainButton.click() },
    markStale,
  };
}
