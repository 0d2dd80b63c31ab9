// A plot of points that can be dragged, zoomed and walked through.

import { painter } from "./dom.js";
import { clamp } from "./format.js";

const MOST_DRAWN_AS_DISCS = 4000;
const MOST_ZOOM = 500;
const REACH = 14;

// "#rrggbb" as the four bytes of an opaque pixel.
function pixel(colour) {
  const bytes = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...bytes, 255).buffer)[0];
}

function unitRange(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  return Float32Array.from(values, (value) => (value - (low + high) / 2) / (high - low || 1));
}

export class Scatter {
  zoom = 1;
  centre = [0, 0];
  chosen = -1;
  only = -1;

  constructor(canvas, points, { onhover, onchoose, onmove }) {
    Object.assign(this, { canvas, onchoose, onmove, x: unitRange(points.x), y: unitRange(points.y) });
    this.redraw = painter(canvas, (...surface) => this.draw(...surface));
    Object.assign(this, {
      codes: points.codes,
      colours: points.colours,
      pixels: Uint32Array.from(points.colours, pixel),
    });
    let pressed = null;
    canvas.onpointerdown = (event) => {
      pressed = { x: event.offsetX, y: event.offsetY, centre: this.centre, moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
      if (!pressed) return onhover(this.pointAt(x, y), x, y);
      const [across, down] = this.scale;
      pressed.moved ||= Math.hypot(x - pressed.x, y - pressed.y) > 4;
      if (pressed.moved)
        this.moveTo([pressed.centre[0] - (x - pressed.x) / across, pressed.centre[1] - (y - pressed.y) / down]);
    };
    canvas.onpointerup = (event) => {
      if (pressed && !pressed.moved) this.choose(this.pointAt(event.offsetX, event.offsetY));
      pressed = null;
    };
    canvas.onpointerleave = () => onhover(-1);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.magnify(Math.exp(-event.deltaY / 400), this.toPlot(event.offsetX, event.offsetY));
    };
  }

  get scale() {
    return [0.92 * this.zoom * this.canvas.clientWidth, 0.92 * this.zoom * this.canvas.clientHeight];
  }

  toPlot(x, y) {
    const [across, down] = this.scale;
    return [
      this.centre[0] + (x - this.canvas.clientWidth / 2) / across,
      this.centre[1] + (y - this.canvas.clientHeight / 2) / down,
    ];
  }

  moveTo(centre, zoom = this.zoom) {
    Object.assign(this, { centre, zoom: clamp(zoom, 1, MOST_ZOOM) });
    this.onmove();
    this.redraw();
  }

  shade(name) {
    return getComputedStyle(this.canvas).getPropertyValue(`--${name}`).trim();
  }

  showOnly(code) {
    this.only = code;
    this.redraw();
  }

  isLit(point) {
    return this.only < 0 || this.codes[point] === this.only;
  }

  magnify(factor, fixed = this.chosen < 0 ? this.centre : [this.x[this.chosen], this.y[this.chosen]]) {
    const zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    const centre = fixed.map((at, axis) => at + ((this.centre[axis] - at) * this.zoom) / zoom);
    this.moveTo(zoom === 1 ? [0, 0] : centre, zoom);
  }

  // The lit point with the least `cost(right, down)`, in pixels from a place in the plot.
  cheapest([x, y], cost, most = Infinity) {
    const [across, down] = this.scale;
    let best = -1;
    for (let point = 0; point < this.x.length; point++) {
      const value = cost((this.x[point] - x) * across, (this.y[point] - y) * down);
      if (value < most && this.isLit(point)) [best, most] = [point, value];
    }
    return best;
  }

  pointAt(x, y) {
    return this.cheapest(this.toPlot(x, y), (right, down) => right * right + down * down, REACH * REACH);
  }

  step(towardsRight, towardsDown) {
    const from = this.chosen < 0 ? this.centre : [this.x[this.chosen], this.y[this.chosen]];
    const next = this.cheapest(from, (right, down) => {
      const ahead = right * towardsRight + down * towardsDown;
      return ahead > 0 || this.chosen < 0
        ? Math.abs(ahead) + 2 * Math.abs(right * towardsDown + down * towardsRight)
        : Infinity;
    });
    if (next < 0) return;
    const at = [this.x[next], this.y[next]];
    if (at.some((value, axis) => Math.abs(value - this.centre[axis]) * this.zoom > 0.52)) this.moveTo(at);
    this.choose(next);
  }

  choose(point) {
    this.chosen = point;
    this.onchoose(point);
    this.redraw();
  }

  draw(context, width, height) {
    const [across, down] = this.scale;
    const [left, top] = [width / 2 - this.centre[0] * across, height / 2 - this.centre[1] * down];
    const { x, y } = this;
    // The faded points on screen gather at the start of `order`, and the lit ones at its end.
    const order = (this.order ??= new Uint32Array(x.length));
    let [fadedEnd, litStart] = [0, x.length];
    for (let point = 0; point < x.length; point++) {
      const column = left + x[point] * across;
      const row = top + y[point] * down;
      if (column < 0 || column >= width || row < 0 || row >= height) continue;
      order[this.isLit(point) ? --litStart : fadedEnd++] = point;
    }
    const seen = [order.subarray(0, fadedEnd), order.subarray(litStart)];
    const number = seen[0].length + seen[1].length;
    const disc = (point, radius) => {
      context.beginPath();
      context.arc(left + x[point] * across, top + y[point] * down, radius, 0, 2 * Math.PI);
    };
    if (number > MOST_DRAWN_AS_DISCS) {
      this.drawPixels(
        context,
        seen,
        number > 30000 ? 2 : 3,
        [left, top, across, down].map((value) => value * devicePixelRatio),
      );
    } else {
      const radius = clamp(120 / Math.sqrt(number), 2, 7);
      const faded = this.shade("line");
      context.globalAlpha = 0.88;
      seen.forEach((points, lit) =>
        points.forEach((point) => {
          context.fillStyle = lit ? this.colours[this.codes[point]] : faded;
          disc(point, radius);
          context.fill();
        }),
      );
    }
    if (this.chosen < 0) return;
    Object.assign(context, { globalAlpha: 1, lineWidth: 2, strokeStyle: this.shade("ink") });
    disc(this.chosen, 10);
    context.stroke();
  }

  // Writing the pixels is many times quicker than asking the canvas for each point.
  drawPixels(context, seen, cssSide, [left, top, across, down]) {
    const { width, height } = this.canvas;
    if (this.image?.width !== width || this.image.height !== height) this.image = new ImageData(width, height);
    const pixels = new Uint32Array(this.image.data.buffer).fill(0);
    const side = Math.round(cssSide * devicePixelRatio);
    const faded = pixel(this.shade("line"));
    seen.forEach((points, lit) => {
      for (let place = 0; place < points.length; place++) {
        const point = points[place];
        const shade = lit ? this.pixels[this.codes[point]] : faded;
        const corner =
          Math.floor(top + this.y[point] * down) * width +
          Math.min(Math.floor(left + this.x[point] * across), width - side);
        for (let row = 0; row < side; row++) {
          for (let column = 0; column < side; column++) pixels[corner + row * width + column] = shade;
        }
      }
    });
    context.putImageData(this.image, 0, 0);
  }
}
