// What goes into the form's posts, and what their answers mean. The form's attributes in page.html
// say when htmx posts, and keep the posts in order.

/** @import { Edit } from "./fields.js" */
import "./htmx.js";
import { digestOf, edits, release } from "./fields.js";

const form = document.getElementById("form");
const touches = new Set();
/** @type {{request: HtmxRequest, edits: Edit[]}[]} What htmx is sending or has queued, oldest first. */
const pending = [];
let editsAreWaiting = false;
let typingSince;
/** @type {HtmxInternals} */
let api;

export const connection = { revision: +document.getElementById("stream").dataset.revision, refusedAt: 0 };

// To find attributes htmx searches every descendant, even under `hx-ignore`, which takes 100 ms or
// more for 10,000 rows. So it skips the body, and `bindForm` hands it the form's attributes.
htmx.registerExtension("a2ui-form", {
  init: (internals) => (api = internals),
  htmx_before_process: (root) => root !== document.body,
});

export function bindForm() {
  const post = (event) => htmx.ajax("POST", form.getAttribute("hx-post"), { source: form, event });
  api.onTrigger(form, form.getAttribute("hx-trigger"), post);
}

/** @param {HTMLInputElement} input */
export function touch(input) {
  touches.add(digestOf(input.name));
}

const unsentEdits = () => [...edits.values()].filter((edit) => !edit.sent);
const hasUnsent = () => touches.size > 0 || unsentEdits().length > 0;

export function save() {
  if (hasUnsent()) htmx.trigger(form, "a2ui:save");
}

// Waits for a pause, but a steady stream of edits, such as a drag, is still sent every so often.
export function saveSoon() {
  typingSince ??= performance.now();
  htmx.trigger(form, performance.now() - typingSince < 200 ? "a2ui:typing" : "a2ui:save");
}

// The page is going away, so this post skips htmx's queue.
export function saveBeforeLeaving() {
  if (!hasUnsent()) return;
  const body = formDataOf(unsentEdits());
  fetch("./", { method: "POST", body, keepalive: true, headers: { "HX-Request": "true" } }).catch(() => {});
}

/** @param {Edit[]} unsent */
function formDataOf(unsent) {
  const body = new FormData();
  body.append("pass", document.getElementById("pass").value);
  for (const { name, values } of unsent) {
    body.append(`was:${name}`, "");
    values.forEach((value) => body.append(name, value));
  }
  touches.forEach((digest) => body.append("touch", digest));
  touches.clear();
  return body;
}

// htmx collects every field, but only those that the viewer changed are edits.
form.addEventListener("htmx:config:request", (event) => {
  const { ctx } = event.detail;
  const { request } = ctx;
  const button = request.submitter;
  typingSince = undefined;
  if (!button && (pending.length || !hasUnsent())) {
    // Edits wait for the posts under way, and then go together.
    editsAreWaiting = pending.length > 0;
    return event.preventDefault();
  }
  const unsent = unsentEdits();
  unsent.forEach((edit) => (edit.sent = true));
  request.body = formDataOf(unsent);
  if (button) {
    request.body.append(button.name, button.value);
    request.body.append("once", crypto.getRandomValues(new Uint32Array(3)).join("-"));
    button.ariaBusy = "true";
  }
  form.enctype = unsent.some((edit) => edit.values[0] instanceof File) ? "multipart/form-data" : "";
  ctx.fetch = fetchUntilAnswered;
  pending.push({ request, edits: unsent });
});

/**
 * Retries inside one htmx request, so later posts stay behind it and its `once` stays the same.
 * @param {string} url
 * @param {HtmxRequest} request
 */
async function fetchUntilAnswered(url, request) {
  const isUpload = request.body instanceof FormData;
  for (let failures = 0; ; failures++) {
    const signal = isUpload ? null : AbortSignal.timeout(htmx.config.defaultTimeout);
    const response = await fetch(url, { ...request, signal }).catch(() => null);
    const status = response?.status ?? 503;
    if (status < 500 && status !== 429) return response;
    htmx.trigger(form, "a2ui:status", { status });
    await htmx.timeout(Math.min(250 * 2 ** failures, 4000));
  }
}

// Only this server's notices are shown, and not a proxy's error page.
form.addEventListener("htmx:after:request", (event) => {
  if (!event.detail.ctx.response.headers.has("A2UI-Revision")) event.preventDefault();
});

form.addEventListener("htmx:finally:request", ({ detail }) => {
  const { status, headers } = detail.ctx.response;
  const post = pending.shift();
  const button = post.request.submitter;
  const { name, code } = JSON.parse(headers.get("A2UI-Outcome") ?? "{}");
  const revision = status === 413 ? null : headers.get("A2UI-Revision");
  htmx.trigger(form, "a2ui:status", { status, name, code, revision, control: button?.value });
  // What is too large stays in its field.
  for (const edit of post.edits) {
    if (revision) edit.revision = +revision;
    else edit.sent = false;
  }
  if (button) button.ariaBusy = null;
  else if (status >= 400) cancelQueuedPresses();
  release(connection.revision);
  if (code === "checks_failed") htmx.trigger(form, "a2ui:blocked", { button, revision });
  if (pending.length) return;
  if (editsAreWaiting && revision) save();
  editsAreWaiting = false;
});

// An edit was refused, so a press behind it would act on other data than the viewer entered.
function cancelQueuedPresses() {
  connection.refusedAt = performance.now();
  for (const { request } of pending) {
    request.body.delete("press");
    request.submitter.ariaBusy = null;
  }
}
