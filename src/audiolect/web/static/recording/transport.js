// Playing a recording: its button, its time, its band and its speed.

import { ask } from "../api.js";
import { button, choice, fill, h } from "../dom.js";
import { timeField } from "../fields.js";
import { clamp, clock, hertz, round } from "../format.js";
import { audio, load, play } from "../player.js";

const SLOWINGS = [1, 2, 4, 10, 20];
const TOPS = [96000, 48000, 16000, 8000, 4000, 1000, 250];

export async function transport(recording, timeline, { number, remember, signal }, ontime) {
  const { id, start, end } = recording;
  const settings = h("div.row");
  const time = timeField("Time", 1, (seconds) => seek(seconds));
  let [band, slower, until, frame] = [null, number("slower"), null, null];

  // While the file is missing the rest of the view works, and this is tried again with Play.
  async function findBand() {
    band ??= await ask(`recordings/${id}/band`).catch(() => null);
    slower ??= band?.slower;
    timeline.spectrogram.setTop(number("top") ?? band?.top);
    if (!band) return;
    const tops = [band.top, ...TOPS.filter((top) => top < band.top)].map((top) => [top, hertz(top)]);
    const speeds = SLOWINGS.map((times) => [times, times > 1 ? `${times} times slower` : "as recorded"]);
    fill(settings, choice("Up to", tops, timeline.spectrogram.top, setTop), choice("Play", speeds, slower, setSlowing));
  }

  function setTop(top) {
    remember({ top });
    timeline.spectrogram.setTop(Number(top));
  }

  function setSlowing(times) {
    const wasPlaying = !audio.paused;
    remember({ slower: (slower = Number(times)) });
    reload();
    if (wasPlaying) play();
  }

  function reload() {
    load(id, { slower });
    seek(timeline.time, false);
    follow();
  }

  function show(seconds, jump) {
    timeline.moveTo(seconds, jump);
    time.show(seconds);
    ontime(seconds);
  }

  const keepTime = () => remember({ t: round(timeline.time, 2) });

  function seek(seconds, jump = true) {
    const within = clamp(seconds, start, end);
    until = null;
    audio.currentTime = (within - start) * (slower ?? 1);
    show(within, jump);
    keepTime();
  }

  function follow() {
    cancelAnimationFrame(frame);
    if (signal.aborted) return;
    playButton.textContent = audio.paused ? "Play" : "Pause";
    // A sound that has not loaded is at no time.
    if (audio.readyState && !audio.error && !audio.seeking && (!audio.paused || audio.ended))
      show(Math.min(start + audio.currentTime / (slower ?? 1), end));
    if (until !== null && timeline.time >= until) {
      audio.pause();
      until = null;
    }
    if (!audio.paused) frame = requestAnimationFrame(follow);
  }

  async function playFrom(from, to = null) {
    if (audio.error || !band) {
      await findBand();
      if (signal.aborted) return;
      reload();
    }
    if (from !== undefined) seek(from);
    until = to;
    play();
  }

  const toggle = () => (audio.paused ? playFrom(timeline.time >= end ? start : undefined) : audio.pause());
  const playButton = button("Play", toggle, ".primary.play");
  await findBand();
  signal.throwIfAborted();
  for (const event of ["play", "pause", "error", "timeupdate"])
    audio.addEventListener(event, () => (follow(), keepTime()), { signal });
  timeline.addEventListener("seek", ({ detail }) => seek(detail));
  reload();
  return {
    controls: [playButton, time, h("span.muted.hint", {}, `of ${clock(end)}`)],
    settings,
    time,
    toggle,
    seek,
    playFrom,
  };
}
