// Text fields: for names that are saved, for classes, and for times.

import { h, notify } from "./dom.js";
import { clock, parseClock } from "./format.js";
import { outbox, post, unsent } from "./outbox.js";

const TEXT = { maxLength: 500, autocomplete: "off" };

// Saves on Enter and on leaving the field. `change(text)` gives the request, and `onsaved` gets its reply.
export function savedField({ key, subject, change, onsaved, signal }, properties) {
  const input = h("input", { ...TEXT, ...properties });
  let posted = (input.value = unsent()[key]?.text ?? input.value);
  const flag = () => (input.ariaInvalid = input.value !== posted || key in unsent() || null);
  const save = () => {
    if (input.value === posted) return;
    posted = input.value;
    post(key, { ...change(posted), text: posted, subject });
  };
  const arrived = ({ detail }) => {
    onsaved(detail);
    flag();
    notify("Saved");
  };
  outbox.addEventListener(key, arrived, { signal });
  addEventListener("pagehide", save, { signal });
  signal.addEventListener("abort", save);
  flag();
  return Object.assign(input, { oninput: flag, onchange: save, onblur: save });
}

let lists = 0;

// Gives the list to put beside the input, and `offer(values)` on it.
export function suggestions(input) {
  const list = h("datalist", { id: `suggestions-${++lists}` });
  input.setAttribute("list", list.id);
  list.offer = (values) => list.replaceChildren(...values.map((value) => h("option", { value })));
  return list;
}

// A form for typing a class. Tab completes a known one, and Enter gives it in its known spelling.
export function classField(ongive) {
  const input = h("input", { ...TEXT, placeholder: "Type a class", "aria-label": "Class" });
  const list = suggestions(input);
  const typed = () => input.value.trim().toLowerCase();
  const known = () => [...list.options].map(({ value }) => value);
  input.onkeydown = (event) => {
    const fitting = known().filter((label) => label.toLowerCase().startsWith(typed()));
    if (event.key !== "Tab" || event.shiftKey || !typed() || fitting.length !== 1 || fitting[0] === input.value) return;
    event.preventDefault();
    [input.value] = fitting;
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!typed() || !(await ongive(known().find((label) => label.toLowerCase() === typed()) ?? input.value))) return;
    input.value = "";
    input.closest("main")?.focus({ preventScroll: true });
  };
  const form = h("form.row", { onsubmit }, input, list, h("button.button", {}, "Save"));
  return Object.assign(form, { offer: list.offer, focus: () => input.focus() });
}

// `show(seconds)` leaves alone what is being typed.
export function timeField(name, decimals, onenter) {
  const input = h("input.time", { "aria-label": name, autocomplete: "off", placeholder: "0:00" });
  let isTyping = false;
  input.oninput = () => (isTyping = true);
  input.onfocus = () => input.select();
  input.onblur = () => (isTyping = false);
  input.onchange = () => {
    const seconds = parseClock(input.value);
    if (seconds === null) return notify("Write a time as 47:00, 1:02:30 or 83.5", true);
    isTyping = false;
    onenter(seconds);
  };
  input.onkeyup = ({ key }) =>
    void (key === "Enter" && !isTyping && input.closest("main").focus({ preventScroll: true }));
  input.show = (seconds) => {
    const text = seconds === undefined ? "" : clock(seconds, decimals);
    if (isTyping || text === input.value) return;
    input.value = text;
    if (input === document.activeElement) input.select();
  };
  return input;
}
