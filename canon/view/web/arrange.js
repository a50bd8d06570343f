// Lays out a folded picture: each open box by itself, innermost first, and then as one vertex of
// its parent. A wire that leaves or enters an open group does so through a port on its border.
const PADDING = 14, TITLE = 26;

// The vertex of the root. `measure(box)` is the size of a box's own text.
// A vertex has its `box`; one that is open also has `inner`: { x, y, vertices, links }.
function arrange(folding, open, measure) {
  const isOpen = box => box.whole || open.has(box);
  const legs = legsByGroup(folding.wires, isOpen);

  function vertexOf(box) {
    const vertex = { box, ...measure(box) };
    if (!box.children.length || !isOpen(box)) return vertex;
    const children = new Map(box.children.map(child => [child, vertexOf(child)]));
    const ports = { top: new Map(), bottom: new Map() };
    const port = (pin, signal) => {
      if (!ports[pin].has(signal)) ports[pin].set(signal, { pin, width: 0, height: 0, exact: true });
      return ports[pin].get(signal);
    };
    const links = [...legs.get(box)?.values() ?? []].map(leg => {
      const from = children.get(leg.from) ?? port("top", leg.signal);
      const to = children.get(leg.to) ?? port("bottom", leg.signal);
      const fromX = offset(from, "bottom", leg.signal, leg.result, from.box?.entry?.types.length);
      const toX = offset(to, "top", leg.signal, leg.position, to.box?.entry?.node.arity);
      return { ...leg, from, to, fromX, toX };
    });
    const vertices = [...ports.top.values(), ...children.values(), ...ports.bottom.values()];
    const size = layOut(vertices, links);
    const width = Math.max(size.width + 2 * PADDING, vertex.width);
    const y = box.entry ? vertex.height + PADDING : box.parent ? TITLE : PADDING;
    const height = y + size.height + (ports.bottom.size ? 0 : PADDING);
    const inner = { x: (width - size.width) / 2, y, vertices, links };
    return { box, width, height, inner, ...box.entry ? {} : { ports, exact: true } };
  }

  return vertexOf(folding.root);
}

// Where a link meets a vertex, from its middle. A node's `count` operands or results are in order.
function offset(vertex, side, signal, index, count) {
  if (vertex.ports) return vertex.inner.x + vertex.ports[side].get(signal).x - vertex.width / 2;
  return count ? vertex.width * ((index + 1) / (count + 1) - 0.5) : 0;
}

// Cuts each wire into legs, one for each open group that it runs in. A leg goes `from` a child of
// that group `to` another, or lacks one of these and meets the border. Wires that look alike, such
// as all those between two closed groups, share their legs.
function legsByGroup(wires, isOpen) {
  const legs = new Map();
  // The boxes from the root down to `box`, or to the closed one that hides it.
  const pathTo = box => {
    const path = [...ancestors(box).reverse(), box], closed = path.findIndex(b => !isOpen(b));
    return closed < 0 ? path : path.slice(0, closed + 1);
  };
  for (const wire of wires) {
    const [up, down] = [pathTo(wire.from), pathTo(wire.to)];
    const [source, target] = [up.at(-1), down.at(-1)];
    if (source === target) continue;
    const signal = source.entry ? `${source.id}:${wire.result}` : `${source.id}`;
    const add = (group, from, to) => {
      if (!legs.has(group)) legs.set(group, new Map());
      const { result, position } = wire, key = `${signal} ${to?.id} ${to?.entry && position}`;
      if (!legs.get(group).has(key)) {
        legs.get(group).set(key, { from, to, signal, result, position, wires: [], ends: new Set() });
      }
      const leg = legs.get(group).get(key);
      leg.wires.push(wire);
      leg.ends.add(source).add(target);
    };
    const fork = up.findIndex((box, k) => box !== down[k]);
    for (let k = fork + 1; k < up.length; k++) add(up[k - 1], up[k], null);
    add(up[fork - 1], up[fork], down[fork]);
    for (let k = fork + 1; k < down.length; k++) add(down[k - 1], null, down[k]);
  }
  return legs;
}
