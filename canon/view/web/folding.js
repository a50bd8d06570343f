// Sorts the entries of a picture into a tree of boxes that fold.
//
// A box is a node, which has an `entry`, or a group, which has a `title`. A group is a name scope,
// a part of a long run of nodes, or a nested graph; the last is a child of the node that owns it.
const MOST_UNFOLDED = 60; // A graph with no more nodes than this has no groups.
const FEWEST_IN_SCOPE = 3;
const MOST_CHILDREN = 150, PART = 50;

class Folding {
  constructor(entries) {
    this.wires = []; // { from, result, to, position }, between the boxes of nodes.
    this.boxes = []; // Parents first. A box's `id` is its position here.
    this.root = this.#graph("", entries);
    this.#enrol(this.root, null);
    this.byNode = new Map();
    for (const box of this.boxes) if (box.entry) listIn(this.byNode, box.entry.node.id).push(box);
  }

  // The groups that are open at first: those that hold most of their graph, and so hide it.
  overview() {
    const open = new Set();
    const visit = (box, total) => {
      if (box.entry || box.whole) box.children.forEach(child => visit(child, box.count));
      else if (box.count > 0.6 * total) {
        open.add(box);
        box.children.forEach(child => visit(child, total));
      }
    };
    visit(this.root);
    return open;
  }

  // The boxes that must be open for the node `id` to show.
  above(id) {
    const [box] = this.byNode.get(id) ?? [];
    return box ? ancestors(box).filter(parent => !parent.whole) : [];
  }

  #graph(title, entries) {
    const used = new Set(entries.flatMap(entry => entry.wires.map(wire => wire.from)));
    const isConstant = entry =>
      used.has(entry) && !entry.node.arity && !entry.regions.length && !isEnd(entry.node);
    const boxes = new Map();
    for (const entry of entries.filter(entry => !isConstant(entry))) {
      const children = entry.regions.map(region => this.#graph(region.title, region.entries));
      boxes.set(entry, { entry, children });
    }
    const nodes = [...boxes.values()];
    const children = entries.length > MOST_UNFOLDED ? byScope(nodes, pathsOf(nodes), 0) : nodes;
    const graph = { title, whole: true, children: inParts(children) };
    this.#connect(graph, boxes, new Set());
    return graph;
  }

  // Wires up the nodes in `group`. A constant is drawn once in each group that uses it, or else
  // one shared zero would tie all layers together.
  #connect(group, boxes, seen) {
    const constants = new Map();
    for (const to of group.children) {
      if (!to.entry) this.#connect(to, boxes, seen);
      for (const { from: entry, result, position } of to.entry?.wires ?? []) {
        if (!boxes.has(entry) && !constants.has(entry)) {
          constants.set(entry, { entry, children: [], repeated: seen.has(entry) });
          seen.add(entry);
        }
        this.wires.push({ from: boxes.get(entry) ?? constants.get(entry), result, to, position });
      }
    }
    group.children = [...group.children, ...constants.values()];
  }

  // Numbers the boxes, and counts the nodes in each by role.
  #enrol(box, parent) {
    Object.assign(box, { id: this.boxes.length, parent, count: 0, removed: 0, added: 0 });
    this.boxes.push(box);
    if (box.entry && !box.repeated) {
      const { role } = box.entry;
      Object.assign(box, { count: 1, removed: +(role === "removed"), added: +(role === "added") });
    }
    for (const child of box.children) {
      this.#enrol(child, box);
      for (const key of ["count", "removed", "added"]) box[key] += child[key];
    }
  }
}

// The name of a node's box, without the scopes that it is drawn in.
function localName(box) {
  const depth = ancestors(box).find(group => group.depth || group.whole).depth ?? 0;
  const parts = box.entry.node.name.split("/").filter(Boolean);
  return depth ? parts.slice(Math.min(depth, parts.length - 1)).join("/") : box.entry.node.name;
}

// From the parent of `box` up to the root.
function ancestors(box) {
  const found = [];
  while ((box = box.parent)) found.push(box);
  return found;
}

// The scopes that each node lies in, outermost first. A node with no name goes with a user.
function pathsOf(nodes) {
  const scopeOf = name => name.slice(0, Math.max(name.lastIndexOf("/"), 0));
  const scopes = new Set(nodes.map(box => scopeOf(box.entry.node.name)));
  const paths = new Map();
  for (const { entry } of [...nodes].reverse()) {
    const { name } = entry.node;
    // TensorFlow gives the last node of a scope the scope's own name.
    const path = (scopes.has(name) ? name : scopeOf(name)).split("/").filter(Boolean);
    if (isEnd(entry.node)) paths.set(entry, []);
    else if (name || !paths.has(entry)) paths.set(entry, path);
    for (const { from } of entry.wires) if (!paths.has(from)) paths.set(from, paths.get(entry));
  }
  return paths;
}

// The boxes for `nodes`, whose paths agree up to `depth`.
function byScope(nodes, paths, depth) {
  const members = new Map();
  for (const box of nodes) listIn(members, paths.get(box.entry)[depth] ?? box).push(box);
  return [...members].flatMap(([title, inside]) => {
    if (inside.length < FEWEST_IN_SCOPE) return inside;
    const children = byScope(inside, paths, depth + 1), [only] = children;
    if (children.length === 1) return { ...only, title: `${title}/${only.title}` };
    return { title, depth: depth + 1, children: inParts(children) };
  });
}

// `boxes`, or if names do too little to fold them, groups of those that follow each other.
function inParts(boxes) {
  if (boxes.length <= MOST_CHILDREN) return boxes;
  const parts = [];
  const nameOf = box => box.title ?? (box.entry.node.name.split("/").pop() || box.entry.node.op);
  for (let k = 0; k < boxes.length; k += PART) {
    const children = boxes.slice(k, k + PART), [first, last] = [children[0], children.at(-1)];
    const ends = [first.ends?.[0] ?? nameOf(first), last.ends?.[1] ?? nameOf(last)];
    parts.push({ title: ends.join(" … "), ends, children });
  }
  return inParts(parts);
}
