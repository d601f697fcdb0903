// Everything is built from nodes and text, never from markup, so users' text cannot become any.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function refill(node, ...children) {
  node.replaceChildren();
  filled(node, {}, children);
}

function button(label, action, attributes = {}) {
  const node = html("button", { type: "button", class: "link", ...attributes }, label);
  node.addEventListener("click", action);
  return node;
}

// The content is built when it is first opened, since it can be a whole document.
function folded(label, content, open = false) {
  const node = html("details", {}, html("summary", {}, label));
  node.addEventListener("toggle", () => node.append(html("div", {}, content())), { once: true });
  if (open) unfold(node);
  return node;
}

// The browser would send its own event later, and the content is wanted now.
function unfold(details) {
  details.open = true;
  details.dispatchEvent(new Event("toggle"));
}

// Texts of a metric's own may hold direction overrides, which this makes harmless.
const isolated = (text) => html("bdi", {}, String(text));

// A column's numbers come already multiplied by its factor, which is 100 under --percent.
const scaledName = ({ name, factor }) => (factor === 1 ? name : `${name} (×${factor})`);

// Unless the user chose the digits, only zero is shown as zero.
function formatted(value, { factor }) {
  if (value === null) return "n/a";
  const decimals = data.digits ?? (factor === 1 ? 4 : 2);
  const size = Math.abs(value);
  const tiny = data.digits === null && size > 0 && size < 0.5 * 10 ** -decimals;
  return tiny || size >= 1e12 ? value.toExponential(1) : value.toFixed(decimals);
}

const signed = (value, column) => (value > 0 ? "+" : "") + formatted(value, column);
const grouped = (count) => count.toLocaleString("en");
