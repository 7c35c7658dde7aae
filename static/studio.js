// The little of the studio that is not htmx: the editor, and when to show a change.

const source = () => document.getElementById("source");
const show = () => htmx.trigger(document.body, "studio:show");
const { tenant } = document.body.dataset;
const PREFIX = "a2ui-studio:";
const saved = PREFIX + tenant;
let showTimer;

// The text follows its author from Compose to Replay, and through a reload, within one tenant.
function edited() {
  if (!source()) return;
  source().rows = source().value.split("\n").length + 1;
  if ("remembered" in source().dataset) sessionStorage[saved] = source().value;
}

function applyScheme() {
  const page = document.querySelector("iframe")?.contentDocument.documentElement;
  if (page) page.style.colorScheme = document.querySelector("#bench [name=scheme]:checked").value;
}

document.addEventListener("load", applyScheme, true);
addEventListener("input", async ({ target }) => {
  if (target.matches("[data-submits]")) return target.form.submit();
  if (target.type === "radio") return applyScheme();
  if (!target.closest("#bench")) return;
  if (target.files?.length) source().value = await target.files[0].text();
  edited();
  clearTimeout(showTimer);
  showTimer = setTimeout(show, target.type === "range" ? 0 : 250);
});

addEventListener("click", ({ target }) => {
  const line = Number(target.closest("[data-line]")?.dataset.line);
  if (!line || !source()) return;
  const lines = source().value.split("\n").slice(0, line);
  const end = lines.join("\n").length;
  source().focus({ preventScroll: true });
  source().setSelectionRange(end - lines.at(-1).length, end);
  document.getElementById("lines").children[line - 1]?.scrollIntoView({ block: "center" });
});

addEventListener("htmx:after:swap", ({ detail }) => {
  if (detail.ctx.request.method !== "POST") return;
  edited();
  // A slider that has been dragged no longer follows its attribute.
  const slider = document.getElementById("position");
  if (slider && !slider.matches(":active")) slider.value = slider.defaultValue;
  document.querySelector("#lines .current")?.scrollIntoView({ block: "nearest" });
});

htmx.registerExtension("studio", {
  htmx_before_morph_attr: (_, { attrName }) => attrName !== "open",
});

// Signing out clears every tenant's text, in every tab.
const tabs = new BroadcastChannel("a2ui-studio");
const forget = () => Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX)).forEach((key) => sessionStorage.removeItem(key));
tabs.onmessage = () => {
  forget();
  if (tenant) location.assign("sign-in");
};
addEventListener("submit", ({ target }) => {
  if (!target.matches(".account")) return;
  forget();
  tabs.postMessage("sign-out");
});

if (source() && "remembered" in source().dataset) source().value = sessionStorage[saved] ?? source().value;
edited();
htmx.process(document.body);
show();
