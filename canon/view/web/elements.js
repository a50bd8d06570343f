// Builds elements and words. Text is only ever set as text, since names come from the model.
const $ = id => document.getElementById(id);
const NUMBERS = new Intl.NumberFormat("en");
const number = n => NUMBERS.format(n);
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

function html(parent, tag, className = "", textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function shape(parent, tag, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

// The list in `map` under `key`, which is made if there is none.
function listIn(map, key) {
  if (!map.has(key)) map.set(key, []);
  return map.get(key);
}
