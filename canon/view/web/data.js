// Reads the data that pictures.py and recording.py wrote.
const DATA = JSON.parse(document.getElementById("data").textContent);
const ROLES = ["context", "removed", "added", "kept"];

const NODES = DATA.nodes.map(([op, attributes, name, arity], id) => ({
  id, arity, op: DATA.strings[op], attributes: DATA.strings[attributes], name: DATA.strings[name],
}));

const TYPES = DATA.types.map(results => results.map(([brief, full, later]) => ({
  brief: DATA.strings[brief], full: DATA.strings[full], later: Boolean(later),
})));

const decoded = new WeakMap();

// The entries of a picture: { node, role, types, wires, regions }. A picture is read once.
function entriesOf(picture) {
  if (!decoded.has(picture)) {
    const entries = [];
    for (const [id, role, types, flat, regions = []] of picture) {
      const wires = [];
      for (let k = 0; k < flat.length; k += 3) {
        wires.push({ position: flat[k], from: entries[flat[k + 1]], result: flat[k + 2] });
      }
      entries.push({
        node: NODES[id], role: ROLES[role], types: TYPES[types], wires,
        regions: regions.map(([title, inner]) => ({ title, entries: entriesOf(inner) })),
      });
    }
    decoded.set(picture, entries);
  }
  return decoded.get(picture);
}

// `entries` and all that are nested in them.
function withNested(entries) {
  return entries.flatMap(entry =>
    [entry, ...entry.regions.flatMap(region => withNested(region.entries))]);
}

const isEnd = node => node.op === "Input" || node.op === "Output";
