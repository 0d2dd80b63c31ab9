// The one sound that plays at a time.

import { Refusal, address, request } from "./api.js";

const audio = document.getElementById("sound");
let owner = null;

function release() {
  owner?.setAttribute("aria-pressed", false);
  owner = null;
}

export function stop() {
  audio.pause();
  release();
}

// Plays a stretch and shows `control` as pressed meanwhile; or stops it, if it is playing.
export function toggle(control, { id, start, end }) {
  const wasPlaying = owner === control;
  stop();
  if (wasPlaying) return;
  owner = control;
  owner.setAttribute("aria-pressed", true);
  audio.src = address(`media/${id}.wav`, { start, end });
  play();
}

// Hands the element to a view that plays a whole recording.
export function load(id) {
  stop();
  audio.src = `media/${id}.wav`;
  return audio;
}

// A failure to load is reported below, and an interruption is no failure.
export const play = () => audio.play().catch(() => {});

audio.addEventListener("ended", release);
audio.addEventListener("error", async () => {
  release();
  await request(audio.src, { headers: { Range: "bytes=0-99" } });
  throw new Refusal("This recording cannot be played");
});
