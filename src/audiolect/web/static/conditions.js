// Conditions on columns, as chips that can be added and removed.

import { archive } from "./api.js";
import { button, h } from "./dom.js";

const SIGNS = { "=": "is", "!=": "is not", "~": "contains", ">=": "at least", "<=": "at most" };

export function chip(text, onremove) {
  return h(
    "span.chip",
    {},
    h("span", {}, text),
    h("button", { type: "button", "aria-label": `Remove ${text}`, onclick: onremove }, "×"),
  );
}

export function conditionBar(conditions, onchange) {
  const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));
  const column = h("select", { "aria-label": "Column" }, options(archive.columns.map((name) => [name, name])));
  const sign = h("select", { "aria-label": "Comparison" }, options(Object.entries(SIGNS)));
  const value = h("input", { "aria-label": "Value", placeholder: "value", size: 14 });
  column.value = archive.groupings[0] ?? archive.columns[0];
  const add = (event) => {
    event.preventDefault();
    onchange([...conditions, column.value + sign.value + value.value]);
  };
  return h(
    "form.row.conditions",
    { onsubmit: add },
    h("span.muted", {}, "Only where"),
    column,
    sign,
    value,
    button("Add", add),
    conditions.map((text) => chip(text, () => onchange(conditions.filter((other) => other !== text)))),
  );
}
