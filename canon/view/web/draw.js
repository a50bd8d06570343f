// Draws an arranged picture as SVG.
const LINE = 14, LONGEST = 44, LONGEST_NAME = 26, TOGGLE = 16;
const RULER = document.createElement("canvas").getContext("2d");
// The fonts that drawing.css gives to the first line of a box, and to the others.
const [HEAD_FONT, BODY_FONT] = ["--head-font", "--body-font"]
  .map(name => getComputedStyle(document.documentElement).getPropertyValue(name));

const cutEnd = (text, most) => text.length > most ? `${text.slice(0, most - 1)}…` : text;
const cutStart = (text, most) => text.length > most ? `…${text.slice(1 - most)}` : text;
const changeIn = box => box.removed ? "removed" : box.added ? "added" : "";
const isFolder = box => box.children.length > 0 && !box.whole;

// The lines of text on a box, each with its class.
function linesOf(box) {
  if (!box.entry) {
    const change = changeIn(box), count = counted(box.count, "node");
    const size = change ? `${number(box[change])} of ${count} ${change}` : count;
    return [["scope", cutStart(box.title, LONGEST)], ["count", size]];
  }
  const { node, types } = box.entry;
  const known = types.some(type => type.brief) ? types.map(type => type.brief || "?") : [];
  const lines = [
    ["op", node.op === "Const" && node.attributes ? "" : cutEnd(node.op, LONGEST)],
    ["attributes", cutEnd(node.attributes, LONGEST)],
    [types.some(type => type.later) ? "types later" : "types", cutEnd(known.join(", "), LONGEST)],
    ["name", node.op === "Const" ? "" : cutStart(localName(box), LONGEST_NAME)],
  ];
  return lines.filter(([, text]) => text);
}

function measure(box) {
  const lines = linesOf(box);
  const widths = lines.map(([kind, text]) => {
    const head = kind === "op" || kind === "scope";
    RULER.font = head ? HEAD_FONT : BODY_FONT;
    return RULER.measureText(text).width + (head && isFolder(box) ? 2 * TOGGLE + 8 : 0);
  });
  return { width: Math.max(...widths, 24) + 18, height: lines.length * LINE + 9 };
}

function tooltipOf(box) {
  if (!box.entry) return box.title;
  const { node, types } = box.entry;
  return [node.op, node.attributes, ...types.map(type => type.full), node.name]
    .filter(Boolean).join("\n");
}

// Draws `root` into `layer`. Returns `shown`, which has the element and the place of each box, and
// the `edges`, each with the boxes at its ends.
function draw(layer, root) {
  const shown = new Map(), edges = [];
  const [frames, lines, fronts] = [0, 1, 2].map(() => shape(layer, "g", {}));
  function visit(vertex, x, y) {
    const { box, width, height, inner } = vertex, place = { x, y, width, height };
    if (box.parent) {
      if (inner) drawFrame(frames, box, place);
      shown.set(box, { ...place, element: drawBox(fronts, box, place, Boolean(inner)) });
    }
    if (!inner) return;
    const [left, top] = [x + inner.x, y + inner.y];
    for (const link of inner.links) {
      const points = link.points.map(point => ({ x: left + point.x, y: top + point.y }));
      if (link.from.pin) points[0].y = y;
      edges.push({ ends: link.ends, element: drawEdge(lines, link, points) });
    }
    for (const child of inner.vertices) {
      if (child.box) visit(child, left + child.x - child.width / 2, top + child.y);
    }
  }
  visit(root, 0, 0);
  return { shown, edges };
}

function drawFrame(layer, box, place) {
  shape(layer, "rect", { class: `frame ${box.entry?.role ?? ""}`, rx: 9, ...place });
}

// A closed box, or the heading of an open one. Its `data-box` tells what was clicked.
function drawBox(layer, box, { x, y, width, height }, open) {
  const kind = box.entry ? `node ${box.entry.role}` : box.whole ? "region" : `group ${changeIn(box)}`;
  const constant = box.entry?.node.op === "Const" ? " constant" : "";
  const element = shape(layer, "g", {
    class: `${kind}${constant}${open ? " open" : ""}`,
    transform: `translate(${x},${y})`,
    "data-box": box.id,
  });
  if (box.entry) element.dataset.node = box.entry.node.id;
  shape(element, "title", {}, tooltipOf(box));
  const lines = linesOf(box), heading = open && !box.entry;
  const tall = heading ? TITLE : open ? lines.length * LINE + 9 : height;
  shape(element, "rect", { class: "face", width, height: tall, rx: 7 });
  if (heading) {
    shape(element, "text", { class: "scope", x: box.whole ? 10 : TOGGLE + 10, y: 17 }, lines[0][1]);
  } else {
    lines.forEach(([kind, text], k) =>
      shape(element, "text", { class: kind, x: width / 2, y: 16 + k * LINE }, text));
  }
  if (isFolder(box)) {
    const toggle = shape(element, "g", { class: "toggle", transform: "translate(5,4)" });
    shape(toggle, "rect", { width: TOGGLE, height: TOGGLE, rx: 4 });
    shape(toggle, "path", { d: open ? "M4,8h8" : "M4,8h8M8,4v8" });
  }
  return element;
}

function drawEdge(layer, { from, to, wires, result }, points) {
  const element = shape(layer, "g", { class: "edge" });
  const [start, end] = [points[0], points.at(-1)];
  const curves = points.slice(1).map(({ x, y }, k) => {
    const last = points[k], middle = (last.y + y) / 2;
    if (x === last.x) return `V${y}`;
    if (y !== last.y) return `C${last.x},${middle} ${x},${middle} ${x},${y}`;
    // A link that runs upward turns round: below its start, and then above its end.
    const turn = y + (k === 1 ? 1 : -1) * 0.7 * ROW_GAP;
    return `C${last.x},${turn} ${x},${turn} ${x},${y}`;
  });
  shape(element, "title", {}, aboutWires(wires));
  shape(element, "path", { d: `M${start.x},${start.y}${curves.join("")}` });
  if (to.box && !to.ports) {
    shape(element, "path", { class: "tip", d: `M${end.x},${end.y}l-3.5,-6h7z` });
  }
  if (from.box?.entry?.types.length > 1) {
    shape(element, "text", { class: "result", x: start.x + 3, y: start.y + 11 }, result);
  }
  return element;
}

function aboutWires(wires) {
  const values = new Set(wires.map(({ from, result }) => `${from.id}:${result}`));
  if (values.size > 1) return counted(values.size, "value");
  const [{ from: { entry: { node, types } }, result }] = wires;
  return `result ${result} of ${node.name || node.op}\n${types[result].full}`.trim();
}
