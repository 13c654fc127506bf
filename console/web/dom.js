// Making elements. Text only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | EventListener>} Attributes */

const HANDLERS = /** @type {const} */ (["onclick", "onchange", "onsubmit"]);

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/**
 * @template {Element} Made
 * @param {Made} made
 * @param {Attributes} attributes false, null and undefined are left out
 * @param {Child[]} children
 */
function furnish(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(made, { [name]: value });
    else if (value === true) made.setAttribute(name, "");
    else if (typeof value === "string" || typeof value === "number")
      made.setAttribute(name, String(value));
  }
  for (const child of flatten(children)) made.append(child);
  return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function shape(tag, attributes, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function mendAttributes(shown, wanted) {
  // Whether a <details> is open is the reader's choice.
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  if (shown instanceof HTMLElement && wanted instanceof HTMLElement)
    for (const name of HANDLERS) Object.assign(shown, { [name]: wanted[name] });
}

/**
 * Gives `parent` these children by changing only what differs, so that the focus, a selection and
 * the scroll positions survive.
 * @param {Element} parent
 * @param {Child} children
 */
export function mend(parent, children) {
  const present = [...parent.childNodes];
  for (const child of flatten(children)) {
    const wanted = typeof child === "string" ? new Text(child) : child;
    const shown = present.shift();
    if (shown === undefined) {
      parent.append(wanted);
    } else if (shown.nodeName !== wanted.nodeName) {
      shown.replaceWith(wanted);
    } else if (shown instanceof Element && wanted instanceof Element) {
      mendAttributes(shown, wanted);
      mend(shown, [...wanted.childNodes]);
    } else if (shown.nodeValue !== wanted.nodeValue) {
      shown.nodeValue = wanted.nodeValue;
    }
  }
  for (const extra of present) extra.remove();
}

/**
 * @param {HTMLFormElement} form
 * @returns {Record<string, string>} the fields that are not blank, trimmed
 */
export function filledIn(form) {
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
  return Object.fromEntries(fields.filter(([, value]) => value !== ""));
}
