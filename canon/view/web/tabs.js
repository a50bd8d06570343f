// What each tab lists and shows. `scene(state, items)` gets the items that pass the filters, and
// returns the chosen `item`, the `caption`, the picture for each of its `panes`, and the id of the
// `node` to stress.
const ABOUT = new Map(DATA.rules);
const REWRITES = STEPS.filter(step => step.rewrite);
const FAILED = DATA.ending === "failed";
const WAITING = DATA.causes.flatMap(([, ids]) => ids);

const chosenId = state => NODES[Number.parseInt(state.node)]?.id;
const sizeOf = graph => [...graph.byId.values()].filter(entry => !isEnd(entry.node)).length;
const nodeWords = ({ node }) => [node.name, node.op];

function graphTab(view, title, heading, relativesOf) {
  const graph = GRAPHS[view];
  return {
    view, title,
    items: [...graph.byId.values()].map(entry => nodeItem(entry.node)),
    words: nodeWords,
    scene(state, items) {
      const node = chosenId(state), traced = NODES[Number.parseInt(state.trace)];
      const related = traced ? relativesOf(traced.id).nodes : [];
      const verb = view === "source" ? "came from" : "became";
      const about = traced && `Outlined: what ${traced.op} ${traced.name} ${verb}.`;
      return {
        item: items.find(item => item.node.id === node),
        caption: { heading, place: counted(sizeOf(graph), "node"), about },
        panes: { graph: graph.entries },
        node, related, waiting: view === "result" ? WAITING : [],
      };
    },
  };
}

function stepCaption(step) {
  const root = NODES[step.root];
  const site = root ? `${root.op} at ${root.name || "an unnamed node"}` : "the whole graph";
  const [removed, added] = ["removed", "added"].map(role => changedBy(step, role).size);
  const unseen = step.unseen ? ` Not drawn: ${counted(step.unseen, "more user")}.` : "";
  return {
    heading: `${step.merge ? "Merge " : ""}${number(step.merge ?? step.rewrite)}. ${step.rule}`,
    change: `Removes ${counted(removed, "node")}, adds ${number(added)}.${unseen}`,
    place: `${site}${step.within && `, in ${step.within}`}, in phase ${step.phase}`,
    about: ABOUT.get(step.rule),
  };
}

const rewritesTab = {
  view: "rewrites", title: "Rewrites",
  items: STEPS.map(stepItem),
  words: ({ step, name }) => [step.rule, name, ...["removed", "added"]
    .flatMap(role => [...changedBy(step, role).values()].flatMap(nodeWords))],
  admits: ({ step }, { rule, merges, merge }) =>
    rule ? step.rule === rule : Boolean(step.rewrite || merges || merge),
  scene(state, items) {
    const nothing = heading => ({ caption: { heading }, panes: {} });
    const kind = state.merge ? "merge" : "rewrite", wanted = state[kind]?.replaceAll(",", "");
    const named = wanted && this.items.find(({ step }) => step[kind] === Number(wanted));
    if (wanted && !named) {
      const made = STEPS.filter(step => step[kind]).length;
      return nothing(`There is no ${kind} ${wanted}: the run made ${number(made)}.`);
    }
    // The address keeps a step that a filter hides, to return to when the filter is cleared.
    const item = items.includes(named) ? named : items.at(FAILED ? -1 : 0);
    if (!item) return nothing(REWRITES.length ? "Nothing matches the filter." : "No rule fired.");
    const { step } = item, [before, after] = [step.before, step.after].map(entriesOf);
    const newest = after.findLast(entry => entry.role === "added")?.node.id;
    return {
      item, step, caption: stepCaption(step), panes: { before, after },
      node: chosenId(state), focus: step.root === null ? {} : { before: step.root, after: newest },
    };
  },
};

// The node at which each cause bites comes first, and then all that wait behind one.
function waitingItems() {
  const first = [], behind = [];
  DATA.causes.forEach(([about, ids], position) => ids.forEach((id, k) => {
    const item = { ...nodeItem(NODES[id]), about };
    if (FAILED ? position : k) {
      behind.push({ ...item, heading: FAILED ? "Not lowered" : "Waits on an earlier cause" });
    } else {
      const heading = FAILED ? "The run failed here" : `A cause that holds up ${counted(ids.length, "node")}`;
      first.push({ ...item, heading, title: `${FAILED ? "error" : "cause"}: ${item.title}` });
    }
  }));
  return [...first, ...behind];
}

const waitingTab = {
  view: "waiting", title: WAITING.length ? `Waiting (${number(WAITING.length)})` : "Waiting",
  items: waitingItems(),
  words: nodeWords,
  scene(state, items) {
    const node = "node" in state ? chosenId(state) : DATA.causes[0]?.[1][0];
    const listed = this.items.find(item => item.node.id === node);
    const caption = listed ? { heading: listed.heading, place: listed.name, about: listed.about }
      : FAILED ? { heading: "The run failed", about: DATA.causes[0][0] }
      : { heading: WAITING.length ? "The amber nodes are waiting." : "Nothing is waiting." };
    const last = FAILED && REWRITES.at(-1);
    if (last) caption.link = { text: "See the last rewrite", state: stepState(last) };
    return {
      item: items.find(item => item === listed), caption, panes: { graph: GRAPHS.result.entries },
      node, waiting: WAITING, failed: FAILED ? DATA.causes[0][1] : [],
    };
  },
};

const TABS = [
  graphTab("source", "Source", "The source graph", pastOf),
  rewritesTab,
  graphTab("result", "Result", FAILED ? "The graph when the run failed" : "The result graph", futureOf),
  waitingTab,
];

function tabOf(state) {
  const first = DATA.ending === "complete" ? "result" : "waiting";
  const named = view => TABS.find(tab => tab.view === view);
  return state.rewrite || state.merge ? rewritesTab : named(state.view) ?? named(first);
}

// The items of `tab` that pass the filters. The last answer is kept, since most moves keep it.
function filtered(tab, state) {
  const find = state.find?.trim().toLowerCase();
  const key = JSON.stringify([find, state.rule, Boolean(state.merges || state.merge)]);
  const matches = item => (item.text ??= tab.words(item).join("\n").toLowerCase()).includes(find);
  if (tab.last?.key !== key) {
    const admitted = tab.items.filter(item => tab.admits?.(item, state) ?? true);
    tab.last = { key, items: find ? admitted.filter(matches) : admitted };
  }
  return tab.last.items;
}
