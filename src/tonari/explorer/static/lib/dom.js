// Builds elements. Strings become text nodes, so users' text is never read as markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

/** Replace an element's children. Lists are flattened; false, null and undefined are left out. */
export function fill(element, ...children) {
  const isPresent = (child) => child !== false && child !== null && child !== undefined;
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
}

/** An attribute whose value is a function is a listener for the event of that name. */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** The elements that have a `data-part`, by that name. */
export function partsOf(root) {
  const parts = [...root.querySelectorAll("[data-part]")];
  return Object.fromEntries(parts.map((part) => [part.dataset.part, part]));
}

/** In pixels. It grows with the window, and pictures size their symbols by it. */
export function rem() {
  return parseFloat(getComputedStyle(document.documentElement).fontSize);
}

/** SVG path data through [x, y] pairs. */
export function pathThrough(corners) {
  return corners.map(([x, y], at) => `${at ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("");
}
