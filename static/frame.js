// The widget's side of the conversation with embed.js. It tells the host no form values.

const { body } = document;
const hosts = body.dataset.hosts.split(" ");
const sheet = new CSSStyleSheet();
let host;

const tellHost = (type, detail) => host && parent.postMessage({ a2ui: type, detail }, host);

// An open dialog takes no room in the page, yet the frame must be tall enough for it.
function measure() {
  const dialogs = [...document.querySelectorAll("dialog:modal")].map((d) => d.scrollHeight + 32);
  tellHost("height", Math.ceil(Math.max(document.documentElement.getBoundingClientRect().height, ...dialogs)));
}

async function applyHostStyle({ scheme, theme, floating }) {
  body.toggleAttribute("data-floating", floating);
  const pass = document.getElementById("pass")?.value;
  // In the built-in layer, so that a theme made for one scheme keeps to it.
  let css = `@layer a2ui{:root{color-scheme:${scheme}}}`;
  if (theme && pass) {
    const answer = await fetch(`theme?tokens=${encodeURIComponent(theme)}`, { headers: { "A2UI-Pass": pass } });
    if (answer.ok) css += await answer.text();
    else tellHost("error", { code: "bad_theme", message: (await answer.json()).detail });
  }
  sheet.replaceSync(css);
}

addEventListener("message", async ({ source, origin, data }) => {
  if (source !== parent || data?.a2ui !== "host" || !(hosts.includes(origin) || hosts[0] === "*")) return;
  const isFirst = !host;
  host = origin;
  await applyHostStyle(data).catch(() => {});
  // Last, so that it wins over the styles that patches add.
  document.adoptedStyleSheets = [...document.adoptedStyleSheets.filter((s) => s !== sheet), sheet];
  measure();
  const { problem } = body.dataset;
  if (isFirst) tellHost({ undefined: "ready", link_expired: "expired" }[problem] ?? "error", { code: problem });
});

addEventListener("a2ui:expired", () => tellHost("expired"));
addEventListener("a2ui:status", ({ detail: { name, code } }) => {
  if (code) tellHost("error", { code, name });
  else if (name) tellHost("action", { name });
  setTimeout(() => document.querySelector(".a2-toast")?.scrollIntoView({ block: "nearest" }), 100);
});
addEventListener("toggle", measure, true);
addEventListener("a2ui:patched", measure);
// Content that is sized by the frame would make the frame grow without end.
let resized, width = innerWidth;
addEventListener("resize", () => {
  resized = innerWidth === width;
  width = innerWidth;
  setTimeout(() => (resized = false));
});
new ResizeObserver(() => resized || measure()).observe(body);
