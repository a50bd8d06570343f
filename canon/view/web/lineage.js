// Traces a node through the run: back to the source, and on to the result.
const STEPS = DATA.steps;

function wholeGraph(picture) {
  const entries = entriesOf(picture);
  return { entries, byId: new Map(withNested(entries).map(entry => [entry.node.id, entry])) };
}

const GRAPHS = { source: wholeGraph(DATA.source), result: wholeGraph(DATA.result) };

const stepState = step => step.merge ? { merge: step.merge } : { rewrite: step.rewrite };

// The entries that `step` has "removed", or "added".
function changedBy(step, role) {
  const entries = withNested(entriesOf(role === "removed" ? step.before : step.after));
  return (step[role] ??= new Map(entries.filter(e => e.role === role).map(e => [e.node.id, e])));
}

// Follows the links from `id` through `steps`, each from its end `near` to its other end. Returns
// the nodes that it reached in `graph`, constants last, and the steps that linked them or gave them
// `role`.
function follow(id, steps, near, role, graph) {
  const reached = new Set([id]), passed = [];
  for (const step of steps) {
    const links = step.links.filter(link => link[near].some(other => reached.has(other)));
    if (links.length || [...changedBy(step, role).keys()].some(other => reached.has(other))) {
      passed.push(step);
    }
    for (const link of links) for (const other of link[1 - near]) reached.add(other);
  }
  const nodes = [...graph.byId.keys()].filter(other => reached.has(other));
  const isConstant = other => NODES[other].op === "Const";
  return { nodes: nodes.sort((a, b) => isConstant(a) - isConstant(b)), steps: passed };
}

// The source nodes that the node `id` came from, and the steps that made it.
function pastOf(id) {
  const { nodes, steps } = follow(id, [...STEPS].reverse(), 1, "added", GRAPHS.source);
  return { nodes, steps: steps.reverse() };
}

// The result nodes that the node `id` went into, and the steps that took it there or removed it.
const futureOf = id => follow(id, STEPS, 0, "removed", GRAPHS.result);

// The node `id` as it was last seen.
function lastEntry(id) {
  const removal = () => STEPS.findLast(step => changedBy(step, "removed").has(id));
  return GRAPHS.result.byId.get(id) ?? changedBy(removal(), "removed").get(id);
}
