// One picture on the screen, with its folds, its camera and its buttons.
const foldings = new WeakMap();

class Pane {
  #layer; #camera; #listener; #folders;
  #folding; #open = new Set(); #drawn; #marks = {};

  // `listener` hears what the user does: chose(node), folded() and moved().
  constructor(element, listener = {}) {
    const svg = shape(element, "svg", { role: "img", "aria-label": element.id });
    this.#listener = listener;
    this.#layer = shape(svg, "g", {});
    this.#camera = new Camera(svg, this.#layer, () => listener.moved?.());
    svg.onclick = event => this.#camera.dragged || this.#click(event.target);
    const tools = html(element, "div", "tools");
    const button = (text, title, onclick) =>
      Object.assign(html(tools, "button", "", text), { title, onclick });
    this.#folders = [
      button("Unfold", "Open one more level", () => this.#unfold()),
      button("Fold", "Close the innermost level", () => this.#fold()),
    ];
    button("−", "Zoom out", () => this.#camera.zoom(1 / 1.4));
    button("+", "Zoom in", () => this.#camera.zoom(1.4));
    button("Fit", "Show all", () => {
      this.#camera.fit();
      listener.moved?.();
    });
  }

  // The ids of the open boxes, and the camera's place: what `show` needs to show this again.
  get open() { return [...this.#open].map(box => box.id).sort((a, b) => a - b); }
  get at() { return this.#camera.at; }

  // Without `at`, it brings the node `focus` into view, and opens what hides it if it is to `reveal`.
  // `marks` has the ids of the nodes for each class to set.
  show(entries, { open, at, focus, reveal = [], marks = {} } = {}) {
    if (!foldings.has(entries)) foldings.set(entries, new Folding(entries));
    const folding = foldings.get(entries);
    const wanted = new Set(open?.map(id => folding.boxes[id]).filter(Boolean) ?? folding.overview());
    if (!at) for (const box of reveal.flatMap(id => folding.above(id))) wanted.add(box);
    const same = wanted.size === this.#open.size && [...wanted].every(box => this.#open.has(box));
    this.#marks = marks;
    if (folding === this.#folding && same) this.#mark();
    else {
      [this.#folding, this.#open] = [folding, wanted];
      this.#redraw();
    }
    if (at) this.#camera.look(at);
    else this.#camera.frame(this.#placeOf(folding.byNode.get(focus)?.[0]) ?? this.#top());
  }

  #redraw() {
    const root = arrange(this.#folding, this.#open, measure);
    this.#layer.replaceChildren();
    this.#drawn = draw(this.#layer, root);
    this.#camera.setDrawing(root);
    for (const button of this.#folders) button.hidden = !this.#folding.boxes.some(isFolder);
    this.#mark();
  }

  // `box`, or the closed box that hides it.
  #visible(box) {
    while (box && !this.#drawn.shown.has(box)) box = box.parent;
    return box;
  }

  #placeOf(box) {
    return this.#drawn.shown.get(this.#visible(box));
  }

  #top() {
    const [top] = [...this.#drawn.shown.values()].sort((a, b) => a.y - b.y);
    return top ?? { x: 0, y: 0, width: 0, height: 0 };
  }

  // A closed box takes on the marks of the nodes in it.
  #mark() {
    const { shown, edges } = this.#drawn;
    for (const element of this.#layer.querySelectorAll("[data-marks]")) {
      element.removeAttribute("data-marks");
    }
    const set = (element, mark) => {
      element.dataset.marks = `${element.dataset.marks ?? ""} ${mark}`;
    };
    for (const [mark, ids] of Object.entries(this.#marks)) {
      const boxes = ids.flatMap(id => this.#folding.byNode.get(id) ?? []);
      const marked = [...new Set(boxes.map(box => this.#visible(box)))];
      for (const box of marked) set(shown.get(box).element, mark);
      if (mark !== "chosen") continue;
      for (const { ends, element } of edges) if (marked.some(b => ends.has(b))) set(element, mark);
    }
  }

  #click(target) {
    const box = this.#folding.boxes[target.closest("[data-box]")?.dataset.box];
    if (!box || box.whole) return;
    if (box.entry && !target.closest(".toggle")) return this.#listener.chose?.(box.entry.node);
    this.#refold(box, () => this.#open.delete(box) || this.#open.add(box));
    this.#camera.include(this.#placeOf(box));
    this.#listener.folded?.();
  }

  #unfold() {
    const closed = [...this.#drawn.shown.keys()].filter(isFolder);
    this.#refold(this.#nearest(), () => closed.forEach(box => this.#open.add(box)));
    this.#listener.folded?.();
  }

  #fold() {
    const open = [...this.#open].filter(box => this.#drawn.shown.has(box));
    const outer = new Set(open.flatMap(ancestors));
    this.#refold(this.#nearest(), () => { this.#open = new Set(open.filter(b => outer.has(b))); });
    this.#listener.folded?.();
  }

  // The box whose top is nearest to the middle of the view.
  #nearest() {
    const { x, y } = this.at;
    const far = ([, place]) => Math.hypot(place.x + place.width / 2 - x, place.y - y);
    return [...this.#drawn.shown].reduce((a, b) => far(b) < far(a) ? b : a)[0];
  }

  // Changes the folds, and keeps the top of `anchor` where it is on the screen.
  #refold(anchor, change) {
    const before = this.#placeOf(anchor), { x, y, scale } = this.at;
    change();
    this.#redraw();
    const after = this.#placeOf(anchor);
    const dx = after.x + after.width / 2 - before.x - before.width / 2;
    this.#camera.look({ x: x + dx, y: y + after.y - before.y, scale });
  }
}
