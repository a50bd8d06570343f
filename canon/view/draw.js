// Draws a picture (see recording.py) into an <svg>. Dagre lays it out. Text is only ever set as text.
const DATA = JSON.parse(document.getElementById("data").textContent);
const ROLES = ["context", "removed", "added", "kept", "waiting"];
const CHARACTER = 6.7, LINE = 14, LONGEST = 48, MARGIN = 28, LEGIBLE = 0.9;

function cardOf(entry) {
  const [op, attributes, brief, types, name] = DATA.cards[entry[0]].map(k => DATA.strings[k]);
  return { op, attributes, brief, types, name };
}

function shape(parent, tag, attributes, text) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function linesOf(card) {
  const start = text => text.length > LONGEST ? `${text.slice(0, LONGEST - 1)}…` : text;
  const end = text => text.length > 24 ? `…${text.slice(-23)}` : text;
  return [
    ["op", start(card.op)],
    ["attributes", start(card.attributes)],
    [card.types === "pending" ? "types pending" : "types", start(card.brief)],
    ["name", card.op === "Const" ? "" : end(card.name)],
  ].filter(([, text]) => text);
}

function layOut(picture) {
  const graph = new dagre.graphlib.Graph().setGraph({ nodesep: 16, ranksep: 34, edgesep: 12 });
  picture.forEach((entry, k) => {
    const card = cardOf(entry), lines = linesOf(card);
    const longest = Math.max(lines[0][1].length * 1.18, ...lines.map(([, text]) => text.length));
    const width = longest * CHARACTER + 16;
    graph.setNode(k, { card, lines, width, height: lines.length * LINE + 10 });
  });
  picture.forEach((entry, k) => {
    for (const operand of entry.slice(2)) if (operand >= 0) graph.setEdge(operand, k, {});
  });
  dagre.layout(graph);
  return graph;
}

// Edges arrive along the top of a node in the order of its operands.
function drawEdges(layer, graph, ranks, entry, k) {
  const node = graph.node(k), operands = entry.slice(2);
  operands.forEach((operand, position) => {
    if (operand < 0) return;
    const from = graph.node(operand);
    const x = node.x + node.width * ((position + 1) / (operands.length + 1) - 0.5);
    const y = node.y - node.height / 2;
    // It goes straight down past each rank that it crosses.
    const bends = graph.edge(operand, k).points.slice(2, -2).flatMap(({ x, y }) =>
      ranks.has(y) ? [-0.5, 0.5].map(side => ({ x, y: y + side * ranks.get(y) })) : []);
    const points = [{ x: from.x, y: from.y + from.height / 2 }, ...bends, { x, y: y - 5 }];
    const curves = points.slice(1).map((to, i) => {
      const middle = (points[i].y + to.y) / 2;
      return `C${points[i].x},${middle} ${to.x},${middle} ${to.x},${to.y}`;
    });
    shape(layer, "path", { class: "edge", d: `M${points[0].x},${points[0].y}${curves.join("")}` });
    shape(layer, "path", { class: "tip", d: `M${x},${y}l-3.5,-6h7z` });
  });
}

function drawNode(layer, { card, lines, x, y, width, height }, classes) {
  const transform = `translate(${x},${y - height / 2})`;
  const group = shape(layer, "g", { class: `node ${classes}`, transform });
  shape(group, "title", {}, [card.op, card.attributes, card.types, card.name].filter(Boolean).join("\n"));
  shape(group, "rect", { x: -width / 2, width, height, rx: 6 });
  lines.forEach(([kind, text], i) => shape(group, "text", { class: kind, y: 16 + i * LINE }, text));
  return group;
}

// `centre` is the position of a node to stress and keep in sight; `choose` hears of clicks.
function draw(svg, picture, { centre, choose } = {}) {
  svg.replaceChildren();
  if (!picture.length) return;
  const graph = layOut(picture), layer = shape(svg, "g", {});
  const ranks = new Map();
  for (const { y, height } of picture.map((_, k) => graph.node(k))) {
    ranks.set(y, Math.max(height, ranks.get(y) ?? 0));
  }
  picture.forEach((entry, k) => drawEdges(layer, graph, ranks, entry, k));
  picture.forEach((entry, k) => {
    const classes = ROLES[entry[1]] + (k === centre ? " centre" : "");
    drawNode(layer, graph.node(k), classes).onclick = () => svg.dragged || choose?.(k);
  });
  frame(svg, layer, graph.graph(), centre === undefined ? null : graph.node(centre));
}

// Fits the drawing, unless that would hide a centre in tiny print, and lets it be moved and zoomed.
function frame(svg, layer, { width, height }, centre) {
  const box = svg.getBoundingClientRect();
  const fit = Math.min((box.width - 2 * MARGIN) / width, (box.height - 2 * MARGIN) / height, 1.15);
  let scale = Math.max(fit, centre ? LEGIBLE : 0.05);
  const middle = scale > fit && centre ? centre : { x: width / 2, y: height / 2 };
  let x = box.width / 2 - middle.x * scale, y = box.height / 2 - middle.y * scale;
  const place = () => layer.setAttribute("transform", `translate(${x},${y}) scale(${scale})`);
  svg.onwheel = event => {
    event.preventDefault();
    const factor = Math.exp(-event.deltaY / 500);
    const [px, py] = [event.clientX - box.left, event.clientY - box.top];
    [x, y, scale] = [px - (px - x) * factor, py - (py - y) * factor, scale * factor];
    place();
  };
  svg.onpointerdown = () => { svg.dragged = false; };
  svg.onpointermove = event => {
    if (!event.buttons) return;
    svg.dragged ||= Math.hypot(event.movementX, event.movementY) > 2;
    [x, y] = [x + event.movementX, y + event.movementY];
    place();
  };
  place();
}
