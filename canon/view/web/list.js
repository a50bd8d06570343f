// The list at the side. Only the rows in sight exist, so its length costs nothing.
const ROW = 42;

class List {
  #element; #rows; #pick;
  items = [];
  chosen = -1;

  // An item is { number, title, name }, and `pick(item)` hears of a click.
  constructor(element, pick) {
    [this.#element, this.#rows, this.#pick] = [element, html(element, "div", "rows"), pick];
    element.onscroll = () => this.#draw();
    element.onclick = ({ target }) => {
      const item = this.items[target.closest(".row")?.dataset.position];
      if (item) this.#pick(item);
    };
    new ResizeObserver(() => this.#draw()).observe(element);
  }

  show(items, chosen) {
    const list = this.#element;
    if (items !== this.items) list.scrollTop = 0;
    [this.items, this.chosen] = [items, items.indexOf(chosen)];
    this.#rows.style.height = `${items.length * ROW}px`;
    const top = this.chosen * ROW;
    if (chosen) list.scrollTop = clamp(list.scrollTop, top + ROW - list.clientHeight, top);
    this.#draw();
  }

  // The item that is `distance` rows from the chosen one, or the last in that direction.
  beyond(distance) {
    return this.items[clamp(this.chosen + distance, 0, this.items.length - 1)];
  }

  #draw() {
    const first = Math.max(Math.floor(this.#element.scrollTop / ROW) - 2, 0);
    const count = Math.ceil(this.#element.clientHeight / ROW) + 4;
    this.#rows.replaceChildren();
    this.items.slice(first, first + count).forEach((item, k) => {
      const row = html(this.#rows, "div", "row");
      row.style.top = `${(first + k) * ROW}px`;
      row.dataset.position = first + k;
      row.setAttribute("role", "option");
      row.setAttribute("aria-selected", first + k === this.chosen);
      row.title = item.name;
      fillRow(row, item);
    });
  }
}

function fillRow(row, item) {
  html(row, "span", "number", item.number ?? "");
  html(row, "span", "title", item.title);
  html(html(row, "span", "name"), "bdi", "", item.name);
}

const nodeItem = node => ({ node, title: node.op, name: node.name });

function stepItem(step) {
  const root = NODES[step.root];
  const name = root ? root.name || root.op : "the whole graph";
  return { step, number: step.merge ? "=" : number(step.rewrite), title: step.rule, name };
}
