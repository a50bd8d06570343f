// Pans and zooms a drawing. The camera is `at` { x, y, scale }: the point in the middle of the view.
const MARGIN = 20, LEGIBLE = 0.75, NATURAL = 1.1, CLOSEST = 3;
const DRAG = 4; // A pointer that gets this many pixels from where it was pressed does not click.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Camera {
  #svg; #layer; #moved;
  #size = { width: 1, height: 1 };
  // Repeats the last aim when the view is resized. A notebook's frame has no size at first.
  #again = () => {};
  at = { x: 0, y: 0, scale: 1 };
  dragged = false;

  // `moved()` is called when the user has moved it.
  constructor(svg, layer, moved) {
    [this.#svg, this.#layer, this.#moved] = [svg, layer, moved];
    svg.addEventListener("wheel", event => {
      event.preventDefault();
      const { left, top, width, height } = svg.getBoundingClientRect();
      const factor = Math.exp(-clamp(event.deltaY, -200, 200) / (event.ctrlKey ? 100 : 500));
      this.zoom(factor, event.clientX - left - width / 2, event.clientY - top - height / 2);
    }, { passive: false });
    svg.addEventListener("pointerdown", event => event.button || this.#drag(event));
    new ResizeObserver(() => this.#again()).observe(svg);
  }

  setDrawing({ width, height }) {
    this.#size = { width, height };
  }

  // The zoom is bounded, and some of the drawing always stays in view.
  look({ x, y, scale }) {
    const view = this.#svg.getBoundingClientRect(), { width, height } = this.#size;
    this.#again = () => this.look({ x, y, scale });
    if (!view.width) return;
    scale = this.#bounded(scale);
    const [slackX, slackY] = [view.width, view.height].map(side => side / 3 / scale);
    [x, y] = [clamp(x, -slackX, width + slackX), clamp(y, -slackY, height + slackY)];
    this.at = { x, y, scale };
    const [left, top] = [view.width / 2 - x * scale, view.height / 2 - y * scale];
    this.#layer.setAttribute("transform", `translate(${left},${top}) scale(${scale})`);
  }

  fit() {
    this.look({ x: this.#size.width / 2, y: this.#size.height / 2, scale: this.#fitting() });
  }

  // Shows all if its text can then be read, and else as much as it can round `place`.
  frame(place) {
    if (this.#fitting() >= LEGIBLE) this.fit();
    else this.#surround(place);
    this.#again = () => this.frame(place);
  }

  #surround(place) {
    const view = this.#svg.getBoundingClientRect(), { width, height } = this.#size;
    const scale = clamp((view.width - 2 * MARGIN) / width, LEGIBLE, 1);
    const along = (wanted, extent, side) => {
      const half = (side / 2 - MARGIN) / scale;
      return extent < 2 * half ? extent / 2 : clamp(wanted, half, extent - half);
    };
    const [x, y] = [place.x + place.width / 2, place.y + Math.min(place.height / 2, TITLE)];
    this.look({ x: along(x, width, view.width), y: along(y, height, view.height), scale });
  }

  // Moves as little as it must to show `place`; of one that is too large, the top left corner.
  include(place) {
    const view = this.#svg.getBoundingClientRect(), { x, y, scale: old } = this.at;
    const scale = Math.min(old, Math.max((view.width - 2 * MARGIN) / place.width, LEGIBLE));
    const along = (middle, start, extent, side) => {
      const half = (side / 2 - MARGIN) / scale;
      return Math.min(Math.max(middle, start + extent - half), start + half);
    };
    const height = Math.min(place.height, 0.8 * view.height / scale);
    this.look({
      x: along(x, place.x, place.width, view.width), y: along(y, place.y, height, view.height), scale,
    });
  }

  // The point that is `dx` and `dy` pixels from the middle stays put.
  zoom(factor, dx = 0, dy = 0) {
    const { x, y, scale } = this.at, next = this.#bounded(scale * factor);
    const pull = 1 / scale - 1 / next;
    this.look({ x: x + dx * pull, y: y + dy * pull, scale: next });
    this.#moved();
  }

  #fitting() {
    const view = this.#svg.getBoundingClientRect(), { width, height } = this.#size;
    const room = side => Math.max(side - 2 * MARGIN, MARGIN);
    return Math.min(room(view.width) / width, room(view.height) / height, NATURAL);
  }

  #bounded(scale) {
    return clamp(scale, Math.min(this.#fitting(), LEGIBLE), CLOSEST);
  }

  #drag(pressed) {
    const { x, y, scale } = this.at, over = new AbortController(), { signal } = over;
    this.dragged = false;
    addEventListener("pointermove", event => {
      const [dx, dy] = [event.clientX - pressed.clientX, event.clientY - pressed.clientY];
      this.dragged ||= Math.hypot(dx, dy) >= DRAG;
      if (this.dragged) this.look({ x: x - dx / scale, y: y - dy / scale, scale });
    }, { signal });
    const release = () => {
      over.abort();
      if (this.dragged) this.#moved();
    };
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release, { signal });
  }
}
