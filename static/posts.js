// Posts go one at a time, in order, and are retried until the server answers.

import { digestOf, edits, release } from "./fields.js";

const form = document.getElementById("form");
const queue = [];
const touches = new Set();
let failures = 0;
let timer, dueAt;

export const connection = { revision: +document.getElementById("stream").dataset.revision };

const postNext = () => htmx.ajax("POST", "./", { source: form });

export function touch(input) {
  touches.add(digestOf(input.name));
}

// Debounced, but a steady stream of edits, such as a drag, is still sent every so often.
export function sendSoon() {
  dueAt ??= performance.now() + 300;
  clearTimeout(timer);
  timer = setTimeout(send, Math.min(100, dueAt - performance.now()));
}

export function send(button, extra) {
  clearTimeout(timer);
  dueAt = undefined;
  // Edits wait for the post under way, and then go together.
  if (queue.length && !button) return void (queue.at(-1).more = true);
  const post = takeUnsent(button, extra);
  if (post && queue.push(post) === 1) postNext();
}

// The page is going away, so there is no waiting for a turn.
export function sendLast() {
  const post = takeUnsent();
  if (!post) return;
  post.edits.forEach((edit) => (edit.sent = false));
  fetch("./", { method: "POST", body: post.body, keepalive: true, headers: { "HX-Request": "true" } }).catch(() => {});
}

function takeUnsent(button, extra) {
  const unsent = [...edits.values()].filter((edit) => !edit.sent);
  if (!button && !unsent.length && !touches.size) return;
  const body = unsent.some((edit) => edit.values[0] instanceof File) ? new FormData() : new URLSearchParams();
  Object.entries({ pass: document.getElementById("pass").value, ...extra }).forEach((pair) => body.append(...pair));
  for (const edit of unsent) {
    edit.sent = true;
    body.append(`was:${edit.name}`, "");
    edit.values.forEach((value) => body.append(edit.name, value));
  }
  touches.forEach((digest) => body.append("touch", digest));
  touches.clear();
  if (button) {
    body.append(button.name, button.value);
    body.append("once", crypto.getRandomValues(new Uint32Array(3)).join("-"));
    button.ariaBusy = "true";
  }
  return { body, edits: unsent, button };
}

form.addEventListener("htmx:config:request", ({ detail: { ctx: { request } } }) => {
  const hasFile = (request.body = queue[0].body) instanceof FormData;
  form.enctype = hasFile ? "multipart/form-data" : "";
  if (hasFile) request.timeout = 0;
});

// Only this server's notices are shown, and not a proxy's error page.
form.addEventListener("htmx:after:request", (event) => {
  if (!event.detail.ctx.response.headers.has("A2UI-Revision")) event.preventDefault();
});

form.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  const status = ctx.response?.status ?? 503;
  const { name, code } = JSON.parse(ctx.response?.headers.get("A2UI-Outcome") ?? "{}");
  const revision = status === 413 ? null : ctx.response?.headers.get("A2UI-Revision");
  htmx.trigger(form, "a2ui:status", { status, name, code, revision, control: queue[0].button?.value });
  if (status >= 500 || status === 429) {
    return setTimeout(postNext, Math.min(250 * 2 ** failures++, 4000));
  }
  failures = 0;
  const post = queue.shift();
  // What is too large stays in its field. After any refused edit, the presses behind it are off.
  for (const edit of post.edits) Object.assign(edit, revision ? { revision: +revision } : { sent: false });
  const editRefused = !post.button && status >= 400;
  if (editRefused) connection.refusedAt = performance.now();
  for (const { body, button } of editRefused ? queue : [post]) {
    body.delete("press");
    if (button) button.ariaBusy = null;
  }
  release(connection.revision);
  if (code === "checks_failed") htmx.trigger(form, "a2ui:blocked", { button: post.button, revision });
  if (queue.length) {
    queue.at(-1).more ||= post.more;
    postNext();
  } else if (post.more && revision) send();
});
