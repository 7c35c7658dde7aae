// Tabs, dialogs and option filters. Their state is the viewer's: it never goes to the server.

const toasts = document.getElementById("toasts");
let dialogs = [];

const VIEWER_ATTRIBUTES = {
  open: "dialog, details",
  "aria-selected": "[role=tab]",
  tabindex: "[role=tab], [tabindex='-1']",
  "data-behind": "*",
  hidden: ".a2-option",
  "aria-busy": "button",
};

export const belongsToViewer = (element, attribute) => attribute in VIEWER_ATTRIBUTES && element.matches(VIEWER_ATTRIBUTES[attribute]);

// Bring what was just drawn into line with the viewer's state.
/** @param {HTMLElement} root */
export function prepare(root) {
  for (const list of root.querySelectorAll("[role=tablist]")) {
    select(list.querySelector("[tabindex='0']") ?? list.firstElementChild);
  }
  root.querySelectorAll("[data-filter]").forEach(filter);
  for (const { dataset } of [root, ...root.querySelectorAll("[data-script]")]) {
    if (dataset.script) import(new URL(dataset.script, location.href).href);
  }
}

// Everything outside an open dialog is inert, so notices go inside it.
export function placeToasts() {
  const container = dialogs.findLast((dialog) => dialog.matches(":modal")) ?? document.body;
  if (toasts.parentNode !== container) container.append(toasts);
}

export function select(chosen) {
  for (const tab of chosen?.parentElement.children ?? []) {
    tab.ariaSelected = `${tab === chosen}`;
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).toggleAttribute("data-behind", tab !== chosen);
  }
}

function filter(box) {
  const wanted = box.value.trim().toLowerCase();
  for (const option of box.parentElement.querySelectorAll(".a2-option")) {
    option.hidden = !option.textContent.toLowerCase().includes(wanted);
  }
}

addEventListener("close", placeToasts, true);
addEventListener("input", ({ target }) => target.matches("[data-filter]") && filter(target));

addEventListener("click", (event) => {
  const near = (selector) => event.target.closest(selector);
  if (near("[role=tab]")) {
    event.preventDefault();
    select(near("[role=tab]"));
  }
  if (near("[data-opens]") && !near("[aria-disabled][name]")) {
    dialogs = [...dialogs.filter((d) => d.open), document.getElementById(near("[data-opens]").dataset.opens)];
    dialogs.at(-1).showModal();
    placeToasts();
  }
  if (near("[data-closes]")) near("dialog").close();
});

addEventListener("keydown", (event) => {
  const tab = event.target.closest("[role=tab]");
  if (!tab) return;
  const tabs = [...tab.parentElement.querySelectorAll("[role=tab]")];
  const [at, step] = [tabs.indexOf(tab), tab.matches(":dir(rtl)") ? -1 : 1];
  const to = { ArrowRight: at + step, ArrowLeft: at - step, Home: 0, End: -1, " ": at }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  select(tabs.at(to % tabs.length));
  tabs.at(to % tabs.length).focus();
});
