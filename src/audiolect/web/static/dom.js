// Building elements. Strings become text nodes, so nothing that a user wrote is ever markup.

export function h(selector, properties = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key.includes("-") || key === "list") element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const button = (text, onclick, kind = "") => h(`button.button${kind}`, { type: "button", onclick }, text);
// The second half of a double click would act on whatever has taken the place of the first's subject.
export const singleButton = (text, onclick, kind) => button(text, (event) => event.detail < 2 && onclick(), kind);
export const swatch = (colour) => h("span.swatch", { style: { background: colour } });
export const empty = (text) => h("p.empty.panel", {}, text);
export const withKey = (text, key) => [text, h("kbd", { "aria-hidden": true }, key)];

export function heading(title, note, ...controls) {
  return h("header", {}, h("div", {}, h("h1", {}, title), h("p.muted", {}, note)), h("div.row", {}, ...controls));
}

// An option is a text, or a value and its text.
export function choice(caption, options, value, onchoose) {
  const select = h(
    "select",
    { name: caption },
    options.map((option) => h("option", { value: [option].flat()[0] }, [option].flat().at(-1))),
  );
  select.value = value;
  select.onchange = () => onchoose(select.value);
  return h("label.row", {}, h("span.muted", {}, caption), select);
}

export function facts(pairs) {
  return h(
    "dl.facts",
    {},
    pairs.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

let noticeTimer;

export function notify(text, isError = false) {
  const notice = document.getElementById("notice");
  notice.textContent = text;
  notice.className = isError ? "error" : "";
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), isError ? 10000 : 2500);
}

const warnings = new Map();

// A warning stays at the top of the page until its key is given with no content.
export function warn(key, text, ...controls) {
  if (warnings.get(key)?.firstChild.textContent === text) return;
  if (text) warnings.set(key, h("p.warning.row", {}, h("span.hint", {}, text), controls));
  else warnings.delete(key);
  fill(document.getElementById("warnings"), [...warnings.values()]);
}

// Shows a list a page at a time, and keeps how much is shown in the address, under `name`.
export function paged(list, items, page, make, { number, remember }, name = "shown") {
  let shown = 0;
  const extend = (count) => {
    list.append(...items.slice(shown, count).map((item, place) => make(item, shown + place)));
    shown = count;
    more.hidden = shown >= items.length;
    remember({ [name]: shown > page ? shown : null });
  };
  const more = button("Show more", () => extend(shown + page), ".more");
  extend(Math.max(number(name, page), page));
  return [list, more];
}

// A button for slow work, which says so and cannot be pressed twice.
export function slowButton(text, busyText, work, kind = "") {
  const element = button(
    text,
    async () => {
      if (element.ariaBusy) return;
      fill(element, busyText).ariaBusy = true;
      try {
        await work();
      } finally {
        fill(element, text).ariaBusy = null;
      }
    },
    kind,
  );
  return element;
}

// Calls `draw(context, width, height)` at most once a frame, in CSS pixels. Returns the way to ask for that.
export function painter(canvas, draw) {
  let waiting = false;
  const paint = () => {
    waiting = false;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width || !height) return;
    const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    const context = canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    draw(context, width, height);
  };
  const request = () => {
    if (!waiting) requestAnimationFrame(paint);
    waiting = true;
  };
  new ResizeObserver(request).observe(canvas);
  return request;
}
