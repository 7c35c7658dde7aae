// Applies the server's patches: morph, insert, remove, tail and style.

import "./htmx.js";
import { digestOf, markerOf, sync } from "./fields.js";
import { belongsToViewer, placeToasts, prepare } from "./widgets.js";

const byId = (id) => document.getElementById(id);
const focusedElement = () => /** @type {PageElement} */ (document.activeElement);
const styles = new Set();
const markers = new Set();
/** @type {HtmxInternals} */
let api;
let focusWasDropped;

// The policy forbids inline styles, but not the CSS object model.
const addSheet = () => document.adoptedStyleSheets[document.adoptedStyleSheets.push(new CSSStyleSheet()) - 1];

function place(patch, put) {
  const elements = [...patch.content.children];
  elements.forEach((element) => element.querySelectorAll('[name^="was:"]').forEach((m) => markers.add(m.id)));
  htmx.trigger(document, "a2ui:placing", { patch });
  put();
  elements.forEach((element) => prepare(byId(element.id)));
}

// The element now stands for other data, so the next key or click must not go to it.
function dropFocus(element) {
  const dialogs = element.querySelectorAll("dialog[open]");
  const wasInUse = dialogs.length || (element.contains(focusedElement()) && markerOf(focusedElement()));
  dialogs.forEach((dialog) => dialog.close());
  if (element.contains(focusedElement())) {
    focusWasDropped = true;
    focusedElement().blur();
  }
  if (wasInUse) byId("notice").replaceChildren(byId("stale").content.cloneNode(true));
}

// Replace the end of an element. At each level down its last children, `drops` says how many nodes
// go, and `fresh` holds those that come. At the last level, `trim` characters of text go too.
function replaceTail(element, fresh, /** @type {number[]} */ [drop, ...drops], trim) {
  if (element.nodeName !== fresh.nodeName) throw new Error("The page is not what the patch is for.");
  while (drop--) element.lastChild.remove();
  const last = element.lastChild;
  if (drops.length) replaceTail(last, fresh.removeChild(fresh.firstChild), drops, trim);
  else if (trim) last.deleteData(last.length - trim, trim);
  element.append(...fresh.childNodes);
  if (!drops.length) element.normalize();
}

htmx.registerExtension("a2ui", {
  init: (internals) => (api = internals),
  htmx_process_morph: (patch) => place(patch, () => api.morph(byId(patch.content.firstElementChild.id), patch.content)),
  htmx_process_insert(patch) {
    const side = patch.hasAttribute("after") ? "after" : "before";
    place(patch, () => byId(patch.getAttribute(side))[side](patch.content));
  },
  htmx_process_remove: (patch) => patch.content.textContent.split(" ").forEach((id) => byId(id).remove()),
  htmx_process_tail(patch) {
    const [id, trim, ...drops] = patch.getAttribute("at").split(" ");
    replaceTail(byId(id), patch.content.firstChild, drops.map(Number), +trim);
  },
  htmx_process_style({ content: { textContent: css } }) {
    if (!styles.has(css)) addSheet().replaceSync(css);
    styles.add(css);
  },
  // Morphing leaves values alone; fields.js decides whose they are.
  htmx_before_morph_node(element, { newNode }) {
    if ("kept" in newNode.dataset) return false;
    if (element.tagName === "TEXTAREA") newNode.defaultValue = element.defaultValue;
    const isOtherRow = element.dataset.generation !== newNode.dataset.generation;
    const isOtherField = markerOf(element) && element.name !== newNode.name;
    if (isOtherRow || isOtherField) dropFocus(element);
  },
  htmx_before_morph_attr(element, { attrName }) {
    const isValue = attrName === "value" ? element.matches("input:not([type=hidden], [type=checkbox], [type=radio])") : attrName === "checked";
    return !isValue && !belongsToViewer(element, attrName);
  },
});

// Call before a patch, and call what it returns after.
export function beginPatch() {
  const focused = focusedElement();
  const { selectionStart, selectionEnd, name, value } = focused;
  const ancestors = [];
  for (let element = focused.parentElement; element; element = element.parentElement) ancestors.push(element);
  focusWasDropped = false;
  return () => {
    for (const id of markers) if (byId(id)) sync(byId(id));
    markers.clear();
    placeToasts();
    if (document.activeElement !== document.body || focused === document.body) return;
    // The patch took the focused element: go to the same control elsewhere, or to what held it.
    const same = name === "press" ? `button[value="${value}"]` : `[name$=":${digestOf(name ?? "")}"]`;
    const target = (!focusWasDropped && document.querySelector(same)) || ancestors.map((e) => byId(e.id)).find((e) => e?.checkVisibility());
    if (target.type === "password") target.value = value;
    if (target.tabIndex < 0) {
      target.tabIndex = -1;
      target.addEventListener("blur", () => target.removeAttribute("tabindex"), { once: true });
    }
    target.focus({ preventScroll: true });
    if (target.selectionStart != null) target.setSelectionRange(selectionStart, selectionEnd);
  };
}
