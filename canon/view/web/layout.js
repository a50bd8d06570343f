// A layered layout of one directed graph, from top to bottom, in Sugiyama's four stages.
//
//   vertex  { width, height }; `pin` is "top" or "bottom" for one that has that row to its kind,
//           and `exact` asks that its ports, not its middle, line up with its neighbours
//   link    { from, to, fromX, toX, signal }, with the ports' offsets from the vertices' middles.
//           Links with one `signal` share their way past the rows between their ends.
//
// It gives each vertex its middle `x` and its top `y`, and each link its `points`.
const GAP = 18, LANE_GAP = 10, ROW_GAP = 26, SWEEPS = 2, RELAXATIONS = 24;

function layOut(vertices, links) {
  assignRanks(vertices, links);
  const rows = buildRows(vertices, links);
  orderRows(rows);
  placeBlocks(rows, alignBlocks(rows));
  const all = rows.flat();
  const left = all.reduce((least, v) => Math.min(least, v.x - v.width / 2), Infinity);
  for (const vertex of all) vertex.x -= left;
  const bands = stackRows(rows);
  for (const link of links) link.points = route(link, bands);
  const width = all.reduce((most, v) => Math.max(most, v.x + v.width / 2), 0);
  return { width, height: bands.at(-1)?.bottom ?? 0 };
}

// Every vertex after those that feed it. Folding can make cycles: there the given order decides.
function sorted(vertices) {
  const waiting = new Map(vertices.map(vertex => [vertex, vertex.ins.length]));
  const order = new Set(vertices.filter(vertex => !vertex.ins.length));
  let done = 0, stuck = 0;
  for (const queue = order.values(); done < vertices.length; done++) {
    while (done === order.size) order.add(vertices[stuck++]);
    for (const { to } of queue.next().value.outs) {
      waiting.set(to, waiting.get(to) - 1);
      if (!waiting.get(to)) order.add(to);
    }
  }
  return [...order];
}

// Gives each vertex its row, and each link a `weight`: the length of the longest path through it.
function assignRanks(vertices, links) {
  for (const vertex of vertices) Object.assign(vertex, { ins: [], outs: [] });
  for (const link of links) {
    link.from.outs.push(link);
    link.to.ins.push(link);
  }
  const order = sorted(vertices);
  order.forEach((vertex, k) => { vertex.turn = k; });
  const forward = link => link.from.turn < link.to.turn;
  const first = Number(vertices.some(vertex => vertex.pin === "top"));
  let last = 0;
  for (const vertex of order) {
    vertex.above = vertex.ins.filter(forward)
      .reduce((most, { from }) => Math.max(most, from.above + 1), vertex.pin ? 0 : first);
    if (!vertex.pin) last = Math.max(last, vertex.above);
  }
  for (const vertex of order.reverse()) {
    const users = [...new Set(vertex.outs.filter(forward).map(link => link.to))];
    vertex.below = users.reduce((most, user) => Math.max(most, user.below + 1), 0);
    vertex.rank = vertex.pin === "bottom" ? last + 1 : vertex.above;
    // Sinking to just above its users shortens no fewer links than it stretches.
    const feeders = new Set(vertex.ins.map(link => link.from).filter(from => from.ins.length));
    const near = users.filter(user => !user.pin);
    if (!vertex.pin && near.length && feeders.size <= users.length) {
      vertex.rank = near.reduce((least, user) => Math.min(least, user.rank - 1), Infinity);
    }
  }
  for (const link of links) link.weight = link.from.above + link.to.below;
}

// The rows, with segments that join neighbouring rows only. A link that passes rows has a `lane`:
// a vertex of no width in each of them.
function buildRows(vertices, links) {
  const rows = [], lanes = new Map();
  const add = vertex => {
    while (rows.length <= vertex.rank) rows.push([]);
    rows[vertex.rank].push(Object.assign(vertex, { up: [], down: [] }));
    return vertex;
  };
  const join = (from, fromX, to, toX, weight) => {
    const segment = { from, fromX, to, toX, weight };
    from.down.push(segment);
    to.up.push(segment);
  };
  const stop = rank => add({ rank, width: 0, height: 0, exact: true });
  vertices.forEach(add);
  for (const link of links) {
    const { from, to } = link;
    if (to.rank <= from.rank) { // It runs upward, beside both its ends.
      let last = link.lane = stop(to.rank);
      while (last.rank < from.rank) join(last, 0, last = stop(last.rank + 1), 0, Infinity);
      link.lane.beside = { vertex: to, x: to.width / 2 };
      continue;
    }
    const lane = listIn(lanes, link.signal), passed = to.rank - from.rank - 1;
    while (lane.length < passed) {
      const next = stop(from.rank + lane.length + 1);
      if (lane.length) join(lane.at(-1), 0, next, 0, Infinity);
      else join(from, link.fromX, next, 0, link.weight);
      lane.push(next);
    }
    link.lane = passed ? lane[0] : null;
    if (passed) join(lane[passed - 1], 0, to, link.toX, link.weight);
    else join(from, link.fromX, to, link.toX, link.weight);
  }
  return rows.filter(row => row.length);
}

// Cuts crossings: each vertex moves to the mean place of its neighbours in the last row sorted.
// The last sweep goes down, so no two lanes cross, and each can be straight.
function orderRows(rows) {
  const numbered = row => row.forEach((vertex, k) => { vertex.place = k; });
  const port = (vertex, x) => vertex.place + x / (vertex.width + 1);
  const sweep = (sequence, places) => {
    for (const row of sequence) {
      const keys = new Map();
      for (const vertex of row) {
        const found = places(vertex);
        if (found.length) keys.set(vertex, found.reduce((a, b) => a + b) / found.length);
      }
      // A vertex with no neighbour on that side keeps its place.
      const moving = [...keys.keys()].sort((a, b) => keys.get(a) - keys.get(b)).values();
      row.forEach((vertex, k) => { row[k] = keys.has(vertex) ? moving.next().value : vertex; });
      numbered(row);
    }
  };
  const down = () => sweep(rows, vertex => vertex.up.map(s => port(s.from, s.fromX)));
  const up = () => sweep([...rows].reverse(), vertex => vertex.down.map(s => port(s.to, s.toX)));
  rows.forEach(numbered);
  for (let k = 0; k < SWEEPS; k++) {
    down();
    up();
  }
  down();
}

// Joins vertices into upright blocks, along the heaviest segments that do not cross. So lanes and
// a model's main path are straight. A vertex lies at `shift` from its block's `x`.
function alignBlocks(rows) {
  const blocks = [];
  for (const row of rows) {
    const chosen = [];
    const segments = row.flatMap(vertex => vertex.up).sort((a, b) => b.weight - a.weight || 0);
    for (const s of segments) {
      const apart = t => (s.from.place - t.from.place) * (s.to.place - t.to.place) > 0;
      if (!chosen.every(apart)) continue;
      chosen.push(s);
      s.to.block = s.from.block;
      // A chain of nodes lines up by their middles: by their operands it would drift aside.
      const atPort = s.to.exact || !s.from.width || !s.from.up.length;
      s.to.shift = s.from.shift + s.fromX - (atPort ? s.toX : 0);
    }
    for (const vertex of row.filter(vertex => !vertex.block)) {
      Object.assign(vertex, { block: { x: 0, ins: [], outs: [], pulls: [] }, shift: 0 });
      blocks.push(vertex.block);
    }
  }
  return blocks;
}

// Moves each block towards those that it is linked with, as far as its neighbours in the rows allow.
function placeBlocks(rows, blocks) {
  const pull = (a, aX, b, bX) => {
    if (a.block === b.block) return;
    const offset = b.shift + bX - a.shift - aX;
    a.block.pulls.push({ other: b.block, offset });
    b.block.pulls.push({ other: a.block, offset: -offset });
  };
  for (const row of rows) {
    row.forEach((b, k) => {
      for (const s of b.up) pull(s.from, s.fromX, b, s.toX);
      if (b.beside) pull(b.beside.vertex, b.beside.x, b, 0);
      const a = row[k - 1];
      if (!a) return;
      const gap = (a.width + b.width) / 2 + (a.width && b.width ? GAP : LANE_GAP);
      const limit = { from: a.block, to: b.block, distance: a.shift + gap - b.shift };
      a.block.outs.push(limit);
      b.block.ins.push(limit);
    });
  }
  const leftToRight = sorted(blocks), rightToLeft = [...leftToRight].reverse();
  const wish = ({ pulls, x }) =>
    pulls.reduce((sum, { other, offset }) => sum + other.x + offset, 0) / pulls.length || x;
  const rightOf = (block, x, key) =>
    block.ins.reduce((most, limit) => Math.max(most, limit.from[key] + limit.distance), x);
  const leftOf = (block, x, key) =>
    block.outs.reduce((least, limit) => Math.min(least, limit.to[key] - limit.distance), x);
  for (let k = 0; k < RELAXATIONS; k++) {
    // Pushing overlaps to the right leaves none, and so does pushing left; nor has their mean any.
    for (const block of blocks) block.wanted = (block.x + wish(block)) / 2;
    for (const block of leftToRight) block.high = rightOf(block, block.wanted, "high");
    for (const block of rightToLeft) block.low = leftOf(block, block.wanted, "low");
    for (const block of blocks) block.x = (block.high + block.low) / 2;
  }
  for (const block of [...leftToRight, ...rightToLeft, ...leftToRight]) {
    block.x = leftOf(block, rightOf(block, wish(block), "x"), "x");
  }
  for (const vertex of rows.flat()) vertex.x = vertex.block.x + vertex.shift;
}

// Gives each row its band of the height, by rank. Slanted segments get more room than upright ones.
function stackRows(rows) {
  const bands = [];
  for (const row of rows) {
    const slant = row.flatMap(vertex => vertex.up)
      .reduce((most, s) => Math.max(most, Math.abs(s.from.x + s.fromX - s.to.x - s.toX)), 0);
    const top = bands.length ? bands.at(-1).bottom + ROW_GAP + Math.min(slant / 16, ROW_GAP) : 0;
    const bottom = top + row.reduce((most, vertex) => Math.max(most, vertex.height), 0);
    for (const vertex of row) {
      const feedsOnly = vertex.down.length && !vertex.up.length; // It keeps close to its users.
      vertex.y = feedsOnly ? bottom - vertex.height : top;
    }
    bands[row[0].rank] = { top, bottom };
  }
  return bands;
}

// The corners of a link. Each pair is upright or lies between two rows, so it meets no vertex.
function route({ from, to, fromX, toX, lane }, bands) {
  const [start, end] = [from.x + fromX, to.x + toX];
  const [leaves, arrives] = [bands[from.rank].bottom, bands[to.rank].top];
  let between = [];
  if (to.rank <= from.rank) between = [leaves, arrives];
  else if (lane) between = [bands[from.rank + 1].top, bands[to.rank - 1].bottom];
  return [
    { x: start, y: from.y + from.height }, { x: start, y: leaves },
    ...between.map(y => ({ x: lane.x, y })),
    { x: end, y: arrives }, { x: end, y: to.y },
  ];
}
