// Holds back media from hosts that are not listed by name, while the page shows unsent typing.
//
// Such a host could otherwise tell from when each request comes how long the page took to lay out,
// and an agent can make that depend on a guess at what was typed.

import { connection } from "./posts.js";

const prompt = document.getElementById("held-media");
let isHolding, showsUnsent, patchShowsUnsent, pressedAt;

// The server marks each such attribute. While it is held back, the mark keeps its URL.
function eachUnlisted(root, work) {
  for (const name of ["src", "poster"]) {
    const mark = `data-unlisted-${name}`;
    for (const element of root.querySelectorAll(`[${mark}]`)) work(element, name, mark);
  }
}

function hold(element, name, mark) {
  if (!element.hasAttribute(name)) return;
  element.setAttribute(mark, element.getAttribute(name));
  element.removeAttribute(name);
  if (name === "src") element.load?.();
}

function load(element, name, mark) {
  if (!element.hasAttribute(name)) element.setAttribute(name, element.getAttribute(mark));
  element.setAttribute(mark, "");
}

function startHolding() {
  // A request that is still open could be redirected later, which would tell the same.
  if (!isHolding) eachUnlisted(document, (element, ...names) => (element.complete ?? element.readyState) || hold(element, ...names));
  isHolding = patchShowsUnsent = true;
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
  htmx_process_unsent: startHolding,
  // What has loaded stays, and a player whose source is taken away lets go of it.
  htmx_before_morph_node(element, { newNode }) {
    for (const name of isHolding ? ["src", "poster"] : []) {
      const mark = `data-unlisted-${name}`;
      const url = newNode.getAttribute?.(mark);
      if (url && url === element.getAttribute(name)) load(newNode, name, mark);
      else if (url && name === "src") hold(element, name, mark);
    }
  },
});

addEventListener("a2ui:placing", ({ detail }) => isHolding && eachUnlisted(detail.patch.content, hold));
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
