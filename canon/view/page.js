// The page: a filtered list on the left, and pictures of the chosen item on the right.
const $ = id => document.getElementById(id);
const ROW = 44, NEIGHBOURS = 28, WAITING = ROLES.indexOf("waiting");
const ABOUT = new Map(DATA.rules);
const number = n => n.toLocaleString("en");
const state = { tab: null, items: [], chosen: 0 };

function html(parent, tag, className, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function caption(heading, place, about) {
  $("heading").textContent = heading;
  $("place").textContent = place;
  $("about").textContent = about;
}

// A tab has items: { number, title, name, words to search, show() }.
function stepItems() {
  return DATA.steps.map((step, k) => {
    const [rule, phase, name, op] = step.slice(0, 4).map(s => DATA.strings[s]);
    const pictures = step.slice(4);
    const changed = () => pictures.flat().filter(entry => entry[1]).map(cardOf);
    const show = () => {
      const place = op ? `${op} at ${name || "an unnamed node"}` : "the whole graph";
      caption(`${number(k + 1)}. ${rule}`, `${place}, in phase ${phase}`, ABOUT.get(rule) ?? "");
      ["before", "after"].forEach((id, side) =>
        draw($(id), pictures[side], { choose: i => follow(cardOf(pictures[side][i]).name) }));
    };
    const words = () => [name, ...changed().flatMap(card => [card.name, card.op])];
    return { number: k + 1, title: rule, name, words, show };
  });
}

function follow(name) {
  $("rule").value = "";
  $("search").value = name;
  refresh();
}

// The nodes nearest to `centre`, as a picture, and their positions in `graph`.
function around(graph, centre) {
  if (!graph.users) {
    graph.users = graph.map(() => []);
    graph.forEach((entry, k) => entry.slice(2).forEach(operand => graph.users[operand].push(k)));
  }
  const operands = k => graph[k].slice(2, 14), users = k => graph.users[k].slice(0, 6);
  const reach = (step, most) => {
    const found = new Set([centre]);
    for (const k of found) for (const other of step(k)) if (found.size < most) found.add(other);
    return [...found];
  };
  // What leads to the centre, and what follows from it with the other operands that takes.
  const below = reach(users, NEIGHBOURS / 4);
  const cone = [...reach(operands, NEIGHBOURS / 2), ...below, ...below.flatMap(operands)];
  const near = new Set(graph.length <= NEIGHBOURS ? graph.keys() : cone);
  const members = [...near].sort((a, b) => a - b);
  const picture = members.map(k => {
    const [card, role, ...all] = graph[k];
    const whole = all.every(operand => near.has(operand)) || role === WAITING;
    return [card, whole ? role : 0, ...all.map(operand => members.indexOf(operand))];
  });
  return { picture, members };
}

function showAround(graph, centre, heading, about) {
  const card = cardOf(graph[centre]), { picture, members } = around(graph, centre);
  caption(heading ?? card.op, card.name, about ?? `${card.types} ${card.attributes}`);
  const choose = i => {
    const listed = state.items.findIndex(item => item.node === members[i]);
    if (listed >= 0) select(listed);
    else showAround(graph, members[i]);
  };
  draw($("after"), picture, { centre: members.indexOf(centre), choose });
}

function nodeItem(graph, node, position, heading, about) {
  const { op, name } = cardOf(graph[node]);
  const show = () => showAround(graph, node, heading, about);
  return { number: position + 1, title: op, name, node, words: () => [name, op], show };
}

const nodeItems = graph => graph.map((_, k) => nodeItem(graph, k, k));

// The node at which each cause bites comes first, and then all that wait behind one.
function waitingItems() {
  const first = [], behind = [];
  for (const [message, nodes] of DATA.causes) {
    nodes.forEach((node, k) => {
      DATA.result[node][1] = WAITING;
      const heading = k ? "Waits on an earlier cause" : `A cause that holds up ${number(nodes.length)} of the nodes`;
      (k ? behind : first).push([node, heading, message]);
    });
  }
  return [...first, ...behind].map(([node, ...texts], k) => {
    const item = nodeItem(DATA.result, node, k, ...texts);
    return k < first.length ? { ...item, title: `cause: ${item.title}` } : item;
  });
}

const BROWSING = "Click a node to move to it. Dashed nodes have operands out of view.";
const TABS = [
  { name: "Rewrites", items: stepItems(), empty: "No rule fired.",
    hint: "Red is removed and green is new. ↑ ↓ step. Click a node to see just its rewrites." },
  { name: "Waiting", items: waitingItems(), empty: "Nothing is waiting.", hint: BROWSING },
  { name: "Source", items: nodeItems(DATA.source), empty: "", hint: BROWSING },
  { name: "Result", items: nodeItems(DATA.result), empty: "", hint: BROWSING },
];

// Only the rows in sight exist, so the list is as quick with a hundred thousand items as with ten.
function drawRows() {
  const first = Math.max(Math.floor($("list").scrollTop / ROW) - 2, 0);
  $("rows").replaceChildren();
  state.items.slice(first, first + Math.ceil($("list").clientHeight / ROW) + 4).forEach((item, i) => {
    const row = html($("rows"), "div", "row");
    row.style.top = `${(first + i) * ROW}px`;
    row.role = "option";
    row.ariaSelected = first + i === state.chosen;
    row.title = item.name;
    row.onclick = () => select(first + i);
    html(row, "span", "number", number(item.number));
    html(row, "span", "rule", item.title);
    html(html(row, "span", "name"), "bdi", "", item.name);
  });
}

function select(position) {
  const { items, tab } = state, list = $("list");
  state.chosen = Math.max(Math.min(position, items.length - 1), 0);
  const top = state.chosen * ROW, item = items[state.chosen];
  list.scrollTop = Math.min(Math.max(list.scrollTop, top + ROW - list.clientHeight), top);
  $("position").textContent = item ? `${number(state.chosen + 1)} of ${number(items.length)}` : "";
  drawRows();
  if (item) {
    tab.last = item;
    item.show();
  } else {
    caption(tab.items.length ? "Nothing matches the filter." : tab.empty, "", "");
    for (const id of ["before", "after"]) draw($(id), []);
  }
}

function refresh() {
  const { tab } = state, wanted = $("search").value.trim().toLowerCase();
  const rule = tab === TABS[0] ? $("rule").value : "";
  const matches = item => (item.text ??= item.words().join("\n").toLowerCase()).includes(wanted);
  state.items = tab.items.filter(item => (!rule || item.title === rule) && (!wanted || matches(item)));
  $("rows").style.height = `${state.items.length * ROW}px`;
  select(state.items.indexOf(tab.last));
}

function openTab(tab) {
  state.tab = tab;
  for (const other of TABS) other.button.ariaSelected = other === tab;
  $("left").hidden = $("rule").hidden = tab !== TABS[0];
  $("right-title").textContent = tab === TABS[0] ? "after" : "";
  $("hint").textContent = `${tab.hint} Drag to pan, scroll to zoom; hover to spell out a size like ~3fa0.`;
  refresh();
}

function start() {
  const size = graph => number(graph.filter(entry => !["Input", "Output"].includes(cardOf(entry).op)).length);
  $("title").textContent = DATA.title;
  $("sizes").textContent = `${size(DATA.source)} nodes → ${size(DATA.result)}`;
  $("status").textContent = DATA.status;
  $("status").className = DATA.complete ? "complete" : "";

  const firings = new Map();
  for (const { title } of TABS[0].items) firings.set(title, (firings.get(title) ?? 0) + 1);
  $("rule").add(new Option(`All rules (${number(DATA.steps.length)})`, ""));
  for (const rule of [...firings.keys()].sort()) $("rule").add(new Option(`${rule} (${number(firings.get(rule))})`, rule));

  for (const tab of TABS) {
    const counted = tab === TABS[1] && tab.items.length ? ` (${number(tab.items.length)})` : "";
    tab.button = html($("tabs"), "button", "", tab.name + counted);
    tab.button.role = "tab";
    tab.button.onclick = () => openTab(tab);
  }
  $("rule").onchange = () => { refresh(); $("list").focus(); };
  $("search").oninput = refresh;
  $("list").onscroll = drawRows;
  $("previous").onclick = () => select(state.chosen - 1);
  $("next").onclick = () => select(state.chosen + 1);
  window.onresize = () => select(state.chosen);
  document.onkeydown = event => {
    const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20 };
    const beyondText = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };
    const move = moves[event.key] ?? (event.target === $("search") ? 0 : beyondText[event.key]);
    if (!move || event.target === $("rule") || event.altKey || event.metaKey) return;
    event.preventDefault();
    select(state.chosen + move);
  };
  openTab(TABS[DATA.causes.length ? 1 : 0]);
}

start();
