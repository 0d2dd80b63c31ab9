// Conditions on columns, as chips that can be added and removed.

import { archive, ask } from "./api.js";
import { h } from "./dom.js";
import { suggestions } from "./fields.js";

const SIGNS = { "=": "is", "!=": "is not", "~": "contains", ">=": "at least", "<=": "at most" };

export function chip(text, onremove) {
  return h(
    "span.chip",
    {},
    h("span", {}, text),
    h("button", { type: "button", "aria-label": `Remove ${text}`, onclick: onremove }, "×"),
  );
}

// The bar's `conditions()` include one that has been typed and not yet added.
export function conditionBar(added, onchange) {
  const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));
  const column = h("select", { "aria-label": "Column" }, options(archive.columns.map((name) => [name, name])));
  const sign = h("select", { "aria-label": "Comparison" }, options(Object.entries(SIGNS)));
  const value = h("input", { "aria-label": "Value", placeholder: "value", size: 14, autocomplete: "off" });
  const list = suggestions(value);
  column.value = archive.groupings[0] ?? archive.columns[0];
  const withTyped = () => [...new Set([...added, column.value + sign.value + value.value.trim()])];
  const conditions = () => (value.value.trim() ? withTyped() : added);

  async function suggest() {
    const asked = { column: column.value, text: value.value };
    const values = await ask("values", asked);
    if (asked.column === column.value && asked.text === value.value) list.offer(values);
  }

  column.onchange = value.onfocus = value.oninput = suggest;
  const onsubmit = (event) => {
    event.preventDefault();
    onchange(withTyped());
  };
  const bar = h(
    "form.row.conditions",
    { onsubmit },
    h("span.muted", {}, "Only where"),
    [column, sign, value, list, h("button.button", {}, "Add")],
    added.map((text) => chip(text, () => onchange(conditions().filter((other) => other !== text)))),
  );
  return Object.assign(bar, { conditions });
}
