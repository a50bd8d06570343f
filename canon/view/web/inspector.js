// Tells of the chosen node: what it is, where it came from and what became of it.
const FIRST_LINKS = 40;

// `step` is the one on the screen, if any.
function inspect(element, { node, types }, step) {
  const scrolled = element.dataset.node === `${node.id}` ? element.scrollTop : 0;
  element.dataset.node = node.id;
  element.replaceChildren();
  html(element, "h2", "", node.op);
  html(element, "p", "name", node.name);
  html(element, "p", "attributes", node.attributes);
  types.forEach(({ full, later }, k) => {
    const text = full ? `${full}${later ? ", as inferred later" : ""}` : "type not inferred";
    html(element, "p", "types", types.length > 1 ? `result ${k}: ${text}` : text);
  });

  const section = (id, heading, items, stateOf) => {
    if (!items.length) return;
    const part = Object.assign(html(element, "section"), { id });
    html(part, "h3", "", heading);
    const add = item => {
      const link = Object.assign(html(part, "a", "row"), { href: linkTo(stateOf(item)) });
      link.title = item.name;
      if (step && item.step === step) link.setAttribute("aria-current", "step");
      fillRow(link, item);
    };
    items.slice(0, FIRST_LINKS).forEach(add);
    if (items.length <= FIRST_LINKS) return;
    const more = html(part, "button", "", `Show all ${number(items.length)}`);
    more.onclick = () => {
      more.remove();
      items.slice(FIRST_LINKS).forEach(add);
    };
  };
  const nodes = (id, heading, ids, view) => section(id, heading, ids.map(k => nodeItem(NODES[k])),
    item => ({ view, node: item.node.id, trace: node.id }));
  const steps = (id, heading, found) => section(id, `${heading} ${counted(found.length, "step")}`,
    found.map(stepItem), item => ({ ...stepState(item.step), node: node.id }));

  const past = pastOf(node.id), future = futureOf(node.id);
  const [inSource, inResult] = [GRAPHS.source, GRAPHS.result].map(g => g.byId.has(node.id));
  if (past.steps.length || inResult) {
    nodes("sources", `Came from ${counted(past.nodes.length, "source node")}`, past.nodes, "source");
    steps("made", "Made in", past.steps);
  }
  if (future.steps.length || inSource) {
    nodes("results", `Became ${counted(future.nodes.length, "result node")}`, future.nodes, "result");
    if (!future.nodes.length) html(element, "h3", "", "Became no node of the result");
    steps("fate", future.nodes.length ? "Changed in" : "Removed in", future.steps);
  }
  element.scrollTop = scrolled;
}
