// The spectrogram of what is on screen, and its frequency axis.

import { address } from "../address.js";
import { fill, h } from "../dom.js";
import { hertz, round } from "../format.js";
import { lengthOf, place, track } from "./axes.js";

const LONGEST_SECONDS = 300;
// As in playback.py.
const KNEE = 700 / 8000;
const TICKS = [1e1, 1e2, 1e3, 1e4, 1e5].flatMap((power) => [power, 2 * power, 5 * power]);

export class Spectrogram {
  #axis = h("span.frequencies");
  #note = h("p");
  #picture = h("div.picture", {}, this.#note);
  #image = null;
  #isLoading = false;
  element = track("spectrum", this.#axis, this.#picture);

  constructor(id) {
    this.id = id;
  }

  // The highest frequency to show, if it is known.
  setTop(top) {
    this.top = top;
    const height = (frequency) => Math.log1p(frequency / top / KNEE) / Math.log1p(1 / KNEE);
    const shown = top ? [...TICKS.filter((each) => height(each) > 0.07 && height(each) < 0.91), top] : [];
    const label = (each) => h("span", { style: { bottom: `${100 * Math.min(height(each), 0.97)}%` } }, hertz(each));
    fill(this.#axis, shown.map(label));
    if (this.frame) this.show(this.frame);
  }

  // The old picture stays at its own times until the new one has come. One is asked for at a time.
  show(frame) {
    this.frame = frame;
    const isTooLong = lengthOf(frame) > LONGEST_SECONDS;
    fill(this.#note, isTooLong && "Zoom in to five minutes to see the spectrogram");
    if (this.#image) place(this.#image, this.#image.frame, frame);
    if (isTooLong) this.#image?.remove();
    if (isTooLong || this.#isLoading) return;
    this.#isLoading = true;
    const { top } = this;
    const src = address(`media/${this.id}.jpg`, { start: round(frame.start), end: round(frame.end), top });
    const image = h("img.spectrogram", { alt: "Spectrogram", draggable: false, src, frame });
    image.onload = image.onerror = ({ type }) => {
      this.#isLoading = false;
      this.#image = type === "load" ? image : null;
      place(image, frame, this.frame);
      fill(this.#picture, fill(this.#note, !this.#image && "The file cannot be read. Play tries again"), this.#image);
      if (this.frame !== frame || this.top !== top) this.show(this.frame);
    };
  }
}
