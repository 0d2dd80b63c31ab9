// The one sound that plays at a time, among all the explorer's tabs.

import { address } from "./address.js";
import { Refusal, request } from "./api.js";

export const audio = document.getElementById("sound");
const tabs = new BroadcastChannel("playing");
let owner = null;

export function stop() {
  audio.pause();
  owner?.setAttribute("aria-pressed", false);
  owner = null;
}

// Plays a stretch and shows `control` as pressed meanwhile; or pauses it, if it is playing.
export function toggle(control, { id, start, end }) {
  if (owner === control && !audio.paused) return audio.pause();
  if (owner !== control) {
    load(id, { start, end });
    owner = control;
  }
  play();
}

// What Space does in a view that has excerpts.
export function playOrPause(main) {
  if (!audio.paused) return audio.pause();
  const candidates = [main.querySelector(".tile:focus"), main.querySelector(".lead .tile"), owner];
  (candidates.find((tile) => tile?.isConnected) ?? main.querySelector(".tile"))?.click();
}

export function load(id, parameters) {
  stop();
  audio.src = address(`media/${id}.wav`, parameters);
}

// A failure to load is reported below, and an interruption is no failure.
export const play = () => audio.play().catch(() => {});

tabs.onmessage = () => audio.pause();
audio.addEventListener("play", () => tabs.postMessage(null));
for (const event of ["play", "pause"])
  audio.addEventListener(event, () => owner?.setAttribute("aria-pressed", !audio.paused));
audio.addEventListener("error", async () => {
  const { message } = audio.error ?? {};
  stop();
  await request(audio.src, { headers: { Range: "bytes=0-99" } });
  throw new Refusal(`the browser cannot play this${message ? ` (${message})` : ""}`);
});
