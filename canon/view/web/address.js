// The page's state is the part of its address after "#", so reload, Back and a copied link work.
//
//   view           source, rewrites, result or waiting; `rewrite` or `merge` implies rewrites
//   rewrite merge  the number of the step that is shown
//   node           the chosen node; `trace` is one whose relatives are marked
//   find rule      the list's filters; `merges` lists the merges too
//   PANE.open      the open boxes of a pane; PANE.at is its camera, as x_y_scale
const SETTLE = 120; // Milliseconds. Browsers refuse to change an address many times a second.

const linkTo = state =>
  `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value != null))}`;

class Address {
  #changed; #timer = null;

  constructor(changed) {
    this.#changed = changed;
    this.#read();
    addEventListener("popstate", () => {
      this.#cancel();
      this.#read();
      changed();
    });
    // A link must not be followed before the state that it leaves is on record.
    addEventListener("click", () => this.#flush(), { capture: true });
  }

  // Shows `state`, as a new entry of the history unless it is to `replace` the present one.
  go(state, { replace = false } = {}) {
    if (replace) this.note(state);
    else {
      this.#flush();
      if (linkTo(state) !== linkTo(this.state)) history.pushState(null, "", linkTo(state));
      this.#read();
    }
    this.#changed();
  }

  // Records a state that is on the screen already.
  note(state) {
    this.#cancel();
    this.#read(linkTo(state));
    this.#timer = setTimeout(() => this.#flush(), SETTLE);
  }

  #read(link = location.hash) {
    this.state = Object.fromEntries(new URLSearchParams(link.slice(1)));
  }

  #flush() {
    if (this.#timer !== null) history.replaceState(null, "", linkTo(this.state));
    this.#cancel();
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }
}

// What `state` says about the pane `name`, as options for Pane.show.
function paneOptions(state, name) {
  const numbers = key => state[`${name}.${key}`]?.split("_").filter(Boolean).map(Number);
  const [x, y, scale] = numbers("at") ?? [];
  return { open: numbers("open"), at: [x, y, scale].every(Number.isFinite) && { x, y, scale } };
}

function paneState({ open, at: { x, y, scale } }, name) {
  const at = [x.toFixed(1), y.toFixed(1), scale.toPrecision(4)];
  return { [`${name}.open`]: open.join("_"), [`${name}.at`]: at.join("_") };
}
