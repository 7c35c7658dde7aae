// Holds back media from hosts that are not listed by name, while the page shows unsent typing.
//
// Such a host could otherwise tell from when each request comes how long the page took to lay out,
// and an agent can make that depend on a guess at what was typed.

import { connection } from "./posts.js";

const prompt = document.getElementById("held-media");
const NAMES = ["src", "poster"];
const markOf = (name) => `data-unlisted-${name}`;
let isHolding = false;
// What the last patch said, and what the one being applied has said so far.
let showsUnsent = "showsUnsent" in prompt.dataset;
let patchShowsUnsent = false;
// A browser closes a video's request a moment after it is told to, and not while it lays out.
const CLOSING_MS = 200;
let closingUntil = 0;
// The revision of the viewer's last press, until the page has reached it.
let pressedAt;

// The server marks each such attribute. While it is held back, the mark keeps its URL.
function eachUnlisted(root, work) {
  for (const name of NAMES) {
    for (const element of root.querySelectorAll(`[${markOf(name)}]`)) work(element, name);
    if (root.hasAttribute?.(markOf(name))) work(root, name);
  }
}

function hold(element, name) {
  if (!element.hasAttribute(name)) return;
  element.setAttribute(markOf(name), element.getAttribute(name));
  element.removeAttribute(name);
  if (name === "src") element.load?.();
}

function load(element, name) {
  if (!element.hasAttribute(name)) element.setAttribute(name, element.getAttribute(markOf(name)));
  element.setAttribute(markOf(name), "");
}

function isOpen(element, name) {
  if (name === "poster") return !performance.getEntriesByName(element.poster).length;
  if (element instanceof HTMLMediaElement) return element.networkState === element.NETWORK_LOADING && element.paused && !element.played.length;
  return element.complete === false;
}

// A request that is still open could be redirected later, which would tell the same.
function giveUp(element, name) {
  if (element.hasAttribute(name) && isOpen(element, name)) closingUntil = performance.now() + CLOSING_MS;
  hold(element, name);
}

function startHolding() {
  isHolding = true;
  eachUnlisted(document, (element, name) => isOpen(element, name) && giveUp(element, name));
}

function update() {
  // Only the viewer ends it, since the time of a release that the agent chose would tell it too.
  if (pressedAt <= connection.revision) {
    pressedAt = undefined;
    isHolding &&= showsUnsent;
    if (!isHolding) eachUnlisted(document, load);
  }
  prompt.hidden = !(isHolding && document.querySelector("[data-unlisted-src]:not([src]), [data-unlisted-poster]:not([poster])"));
}

htmx.registerExtension("a2ui-media", {
  // The patch waits for requests to close, or the time of their closing would follow its layout.
  htmx_sse_before_message(_, { message, waitUntil }) {
    if (!message.data.includes("<hx-unsent>")) return;
    startHolding();
    if (closingUntil > performance.now()) waitUntil(htmx.timeout(closingUntil - performance.now()));
  },
  htmx_process_unsent() {
    patchShowsUnsent = true;
    startHolding();
  },
  // What has loaded stays, and a player whose source is taken away unloads it.
  htmx_before_morph_node(element, { newNode }) {
    for (const name of isHolding ? NAMES : []) {
      const url = newNode.getAttribute(markOf(name));
      if (url && url === element.getAttribute(name)) load(newNode, name);
      else if (url) hold(element, name);
    }
  },
});

// An element that has left the page would keep its request open.
new MutationObserver((changes) => {
  for (const node of changes.flatMap((change) => [...change.removedNodes])) {
    if (node instanceof Element && !node.isConnected) eachUnlisted(node, giveUp);
  }
}).observe(document.body, { childList: true, subtree: true });

addEventListener("a2ui:placing", ({ detail }) => {
  if (isHolding) eachUnlisted(detail.patch.content, hold);
});
addEventListener("a2ui:patched", () => {
  [showsUnsent, patchShowsUnsent] = [patchShowsUnsent, false];
  update();
});
addEventListener("a2ui:status", ({ detail }) => {
  if (!detail.control || detail.status >= 400) return;
  pressedAt = +detail.revision;
  update();
});
prompt.querySelector("button").addEventListener("click", () => {
  eachUnlisted(document, load);
  update();
});

for (const element of document.querySelectorAll("[data-deferred]")) {
  hold(element, "src");
  const preload = element.dataset.deferred;
  for (const name of ["data-deferred", "loading", "preload"]) element.removeAttribute(name);
  if (preload) element.preload = preload;
}
if (showsUnsent) startHolding();
update();
