// What the user has said of a recording's stretches. archive/marks.py says what each kind of mark means.

import { Refusal, STATUS, ask, keptList, put } from "../api.js";
import { lengthOf, shared } from "./axes.js";

const UNDOABLE = 200;

export const mark = (kind, { start, end }, label = "") => ({ kind, start, end, label });
const isSame = (a, b) => ["kind", "start", "end", "label"].every((part) => a[part] === b[part]);
const isAmong = (marks) => (one) => marks.some((other) => isSame(one, other));

// The parts of a stretch that none of the others covers.
export function uncovered({ start, end }, others) {
  const parts = [];
  for (const other of others.toSorted((a, b) => a.start - b.start)) {
    parts.push({ start, end: Math.min(other.start, end) });
    start = Math.max(start, other.end);
  }
  return [...parts, { start, end }].filter((part) => lengthOf(part) > 0.005);
}

// Tells of each "change".
export class Marks extends EventTarget {
  #isBusy = false;

  constructor(id, reply) {
    super();
    Object.assign(this, reply, { path: `recordings/${id}/marks`, history: keptList(`marks ${id}`) });
  }

  take(reply) {
    Object.assign(this, reply);
    this.dispatchEvent(new Event("change"));
  }

  of(...kinds) {
    return this.marks.filter(({ kind }) => kinds.includes(kind));
  }

  // The detections that have had no verdict.
  unanswered(detections) {
    const verdicts = Map.groupBy(this.of("event", "rejected", "replaced"), ({ label }) => label.toLowerCase());
    const isAnswered = (each) =>
      verdicts.get(each.label.toLowerCase())?.some((said) => 2 * shared(said, each) > lengthOf(each));
    return detections.filter((each) => !isAnswered(each));
  }

  request(add, remove) {
    return { path: `${this.path}?seen=${this.seen}`, body: JSON.stringify({ add, remove }) };
  }

  change(said, add, remove = []) {
    const fresh = add.filter((each) => !isAmong(this.marks)(each));
    const gone = remove.filter((each) => !isAmong(add)(each));
    const history = [...this.history.get(), { said, add: fresh, remove: gone }].slice(-UNDOABLE);
    return fresh.length + gone.length === 0 || this.#send(fresh, gone, history);
  }

  undo() {
    const history = this.history.get();
    const last = history.pop();
    return last && this.#send(last.remove, last.add, history);
  }

  async #send(add, remove, history) {
    if (this.#isBusy) return false;
    this.#isBusy = true;
    try {
      const { path, body } = this.request(add, remove);
      const reply = await put(path, body);
      this.history.set(history);
      this.take(reply);
      return true;
    } catch (error) {
      if (error.status !== STATUS.conflict) throw error;
      this.take(await ask(this.path));
      throw new Refusal(`Nothing was saved. ${error.message}; it is shown now.`);
    } finally {
      this.#isBusy = false;
    }
  }
}
