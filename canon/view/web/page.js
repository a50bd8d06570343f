// The page. Whatever the user does changes the address, and `render` shows what the address says.
const address = new Address(render);
const list = new List($("list"), pick);
const panes = Object.fromEntries(["graph", "before", "after"].map(name => [name, new Pane($(name), {
  chose: node => address.go({ ...here(), node: node.id }),
  folded: () => address.go(here()),
  moved: () => address.note(here()),
})]));
const lastStates = new Map(); // By tab, to come back to.
let scene;

// The state of all that is on the screen, with nothing left to a default.
function here() {
  const cameras = Object.keys(scene.panes).map(name => paneState(panes[name], name));
  const step = scene.step && { rewrite: null, merge: null, ...stepState(scene.step) };
  return Object.assign({ view: tabOf(address.state).view }, address.state, step, ...cameras);
}

function render() {
  const { state } = address, tab = tabOf(state), items = filtered(tab, state);
  scene = tab.scene(state, items);
  showControls(tab, state);
  showCaption(scene.caption);
  const entry = scene.node === undefined ? null : shownEntry(scene.node) ?? lastEntry(scene.node);
  $("inspector").hidden = !entry;
  if (entry) inspect($("details"), entry, scene.step);
  list.show(items, scene.item);
  $("position").textContent = scene.item
    ? `${number(list.chosen + 1)} of ${number(items.length)}` : `${number(items.length)} listed`;

  const { waiting = [], failed = [], related = [] } = scene, chosen = entry ? [scene.node] : [];
  for (const name of Object.keys(panes)) $(name).hidden = !(name in scene.panes);
  for (const [name, entries] of Object.entries(scene.panes)) {
    panes[name].show(entries, {
      ...paneOptions(state, name),
      focus: scene.focus?.[name] ?? scene.node,
      reveal: related.length > MOST_UNFOLDED ? chosen : [...chosen, ...related],
      marks: { waiting, failed, related, chosen },
    });
  }
}

function shownEntry(id) {
  return withNested(Object.values(scene.panes).flat()).find(entry => entry.node.id === id);
}

function showControls(tab, state) {
  for (const other of TABS) other.button.setAttribute("aria-selected", other === tab);
  $("step-filters").hidden = tab !== rewritesTab;
  $("rule").value = state.rule ?? "";
  $("merges").checked = Boolean(state.merges || state.merge);
  $("search").value = state.find ?? "";
  $("number").value = scene.step?.rewrite ?? "";
  $("legend").dataset.view = tab.view;
}

function showCaption(caption) {
  for (const key of ["heading", "change", "place", "about"]) $(key).textContent = caption[key] ?? "";
  $("onward").textContent = caption.link?.text ?? "";
  $("onward").href = linkTo(caption.link?.state ?? {});
}

// Shows an item of the list. The filters stay, and so do the folds of a whole graph.
function pick(item, options) {
  if (!item) return;
  const { view, find, rule, trace, "graph.open": open } = here();
  const merges = $("merges").checked ? 1 : null;
  address.go(item.step
    ? { ...stepState(item.step), find, rule, merges }
    : { view, node: item.node.id, trace, find, "graph.open": open }, options);
}

// Another step may come into view, and the cameras belong to this one.
function filter(changes, options) {
  const tab = tabOf(address.state), { rewrite, merge, find, rule, merges } = address.state;
  const kept = tab === rewritesTab ? { view: tab.view, rewrite, merge, find, rule, merges } : here();
  address.go({ ...kept, ...changes }, options);
}

function setUpHeader() {
  $("title").textContent = DATA.title;
  $("sizes").textContent = `${counted(sizeOf(GRAPHS.source), "node")} → ${number(sizeOf(GRAPHS.result))}`;
  Object.assign($("status"), { textContent: DATA.status, title: DATA.status, className: DATA.ending });
  for (const tab of TABS) {
    tab.button = html($("tabs"), "button", "", tab.title);
    tab.button.setAttribute("role", "tab");
    tab.button.onclick = () => {
      lastStates.set(tabOf(address.state), here());
      address.go(lastStates.get(tab) ?? { view: tab.view });
    };
  }
  $("number").onkeydown = ({ key, target }) => {
    if (key !== "Enter" || !target.value.trim()) return;
    address.go({ rewrite: target.value.trim() });
    $("list").focus();
  };
}

function setUpFilters() {
  const firings = new Map();
  for (const step of STEPS) listIn(firings, step.rule).push(step);
  $("rule").add(new Option(`All rules (${number(REWRITES.length)})`, ""));
  for (const rule of [...firings.keys()].sort()) {
    $("rule").add(new Option(`${rule} (${number(firings.get(rule).length)})`, rule));
  }
  // Who picks a rule with the mouse steps on with the keys; who uses the keys stays in the menu.
  let pointed = false;
  $("rule").onpointerdown = () => { pointed = true; };
  $("rule").onkeydown = () => { pointed = false; };
  $("rule").onchange = ({ target }) => {
    filter({ rule: target.value || null });
    if (pointed) $("list").focus();
  };
  $("merge-count").textContent = counted(STEPS.length - REWRITES.length, "merge");
  $("merges").onchange = ({ target }) =>
    filter(target.checked ? { merges: 1 } : { merges: null, merge: null });
  $("search").oninput = ({ target }) => filter({ find: target.value || null }, { replace: true });
}

function setUpMoves() {
  const dismiss = () => address.go({ ...here(), node: "", trace: null });
  $("dismiss").onclick = dismiss;
  $("previous").onclick = () => pick(list.beyond(-1));
  $("next").onclick = () => pick(list.beyond(1));
  document.onkeydown = event => {
    const { key, target } = event;
    if (target === $("rule") || event.altKey || event.ctrlKey || event.metaKey) return;
    const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20 };
    const beyondText = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };
    const typing = target === $("search") || target === $("number");
    const move = moves[key] ?? (typing ? 0 : beyondText[key]);
    if (key === "Escape" && !typing) dismiss();
    if (key === "Enter" && target === $("search")) pick(list.beyond(0));
    if (!move) return;
    event.preventDefault();
    pick(list.beyond(move), { replace: event.repeat });
  };
}

setUpHeader();
setUpFilters();
setUpMoves();
render();
