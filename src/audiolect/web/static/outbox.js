// Names and labels wait in the browser until the server has them, and the page says that they wait.

import { Refusal, STATUS, archive, put } from "./api.js";
import { button, warn } from "./dom.js";

const RETRY_MS = 2000;
// Is told the key of each entry that has arrived, with the server's reply, or that was refused.
export const outbox = new EventTarget();
let sending = Promise.resolve();
let timer;

const shelf = () => `unsent ${archive.folder}`;
export const unsent = () => JSON.parse(localStorage.getItem(shelf()) ?? "{}");
const shelve = (key, entry) => localStorage.setItem(shelf(), JSON.stringify({ ...unsent(), [key]: entry }));
const describe = ({ text, subject }) => `“${text}” for ${subject}`;

// An entry has the `path` and `body` of a request, and the `text` and its `subject` for messages.
export function post(key, entry) {
  shelve(key, { ...entry, stamp: archive.stamp });
  return sendAll();
}

export function sendAll() {
  sending = sending.then(sendInTurn, sendInTurn);
  return sending;
}

async function sendInTurn() {
  clearTimeout(timer);
  let obstacle = null;
  for (const [key, entry] of Object.entries(unsent())) {
    let reply = null;
    try {
      if (entry.stamp !== archive.stamp) throw new Refusal("the archive has changed since", STATUS.conflict);
      reply = await put(entry.path, entry.body);
    } catch (error) {
      if (![STATUS.conflict, STATUS.wrongRequest].includes(error.status)) {
        obstacle = error;
        continue;
      }
      const dismiss = button("Dismiss", () => warn(key));
      warn(key, `Not saved: ${describe(entry)}. ${error.message}.`, dismiss);
    }
    if (unsent()[key]?.body === entry.body) shelve(key, undefined);
    outbox.dispatchEvent(new CustomEvent(reply ? key : "refused", { detail: reply }));
  }
  if (!obstacle) return warn("unsent");
  const isFinal = [STATUS.wrongKey, STATUS.outOfDate].includes(obstacle.status);
  const waiting = `Not saved yet: ${Object.values(unsent()).map(describe).join(", ")}.`;
  warn(
    "unsent",
    `${waiting} ${isFinal ? "This browser sends it when the archive is opened again." : obstacle.message}`,
  );
  if (!isFinal) timer = setTimeout(sendAll, RETRY_MS);
}
