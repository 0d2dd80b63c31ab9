// Numbers as people read them.

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun, plural = `${noun}s`) => `${count(number)} ${number === 1 ? noun : plural}`;
export const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function clock(seconds, decimals = 1) {
  const rounded = round(seconds, decimals);
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

// Seconds from "83.5", "1:23,5" or "1:02:30", or null.
export function parseClock(text) {
  if (!/^(\d+:){0,2}\d+([.,]\d*)?$/.test(text.trim())) return null;
  return text
    .replace(",", ".")
    .split(":")
    .reduce((sum, part) => 60 * sum + Number(part), 0);
}

export const round = (number, decimals = 3) => Number(number.toFixed(decimals));
export const hertz = (number) => (number < 1000 ? `${round(number, 0)} Hz` : `${round(number / 1000, 1)} kHz`);
export const span = ({ start, end }) => `${clock(start)} – ${clock(end)}`;

export function duration(seconds) {
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 60) return `${seconds < 10 ? round(seconds, 1) : whole}\u00a0s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}\u00a0min\u00a0${whole % 60}\u00a0s`;
  return `${count(Math.floor(minutes / 60))}\u00a0h\u00a0${minutes % 60}\u00a0min`;
}
