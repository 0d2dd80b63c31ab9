// Text fields that lose nothing: what is typed stays in the browser until the server has it.

import { archive, put } from "./api.js";
import { h, notify } from "./dom.js";

export function draftField(path, properties) {
  const key = `${archive.folder} ${path}`;
  const input = h("input", { maxLength: 500, autocomplete: "off", ...properties });
  const draft = localStorage.getItem(key);
  if (draft !== null) input.value = draft;
  input.classList.toggle("unsaved", draft !== null);
  input.oninput = () => {
    localStorage.setItem(key, input.value);
    input.classList.add("unsaved");
  };
  input.save = async (text = input.value) => {
    const typed = input.value;
    const saved = await put(path, text);
    if (input.value === typed) {
      localStorage.removeItem(key);
      input.classList.remove("unsaved");
    }
    return saved;
  };
  return input;
}

// Saves on Enter and on leaving the field.
export function savedField(path, properties, onsaved = () => {}) {
  const input = draftField(path, properties);
  const save = async () => {
    if (!input.classList.contains("unsaved")) return;
    onsaved(await input.save());
    notify("Saved");
  };
  input.onblur = save;
  input.onkeydown = (event) => (event.key === "Enter" ? save() : undefined);
  return input;
}
