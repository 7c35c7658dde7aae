// The page's one stream of patches, and what the viewer is told about the connection.

import { edits, markersFor, release } from "./fields.js";
import { beginPatch } from "./patches.js";
import { connection, send } from "./posts.js";

const stream = document.getElementById("stream");
const banner = document.getElementById("connection");
const on = (name, handler) => stream.addEventListener(`htmx:${name}`, ({ detail }) => handler(detail));
let started, endPatch, watchdog, pressed, bannerTimer;

// A hidden tab holds no stream: browsers allow only six to one HTTP/1.1 server.
export function connect() {
  if (document.hidden) document.addEventListener("visibilitychange", connect, { once: true });
  else htmx.ajax("GET", `stream?since=${connection.revision}`, { source: stream });
}

export function report(status) {
  if (status === 404) return location.reload();
  if (status === 401) htmx.trigger(stream, "a2ui:expired");
  const text = status === 401 ? banner.dataset.expired : status >= 429 ? banner.dataset.offline : "";
  // A blip that mends itself is not worth a word.
  if (text) return (bannerTimer ??= setTimeout(() => (banner.textContent = text), 600));
  bannerTimer = clearTimeout(bannerTimer);
  banner.textContent = "";
}

// A redirect has the status 0, and another user's login gets 403.
const statusOf = (status = 503) => (status === 0 || status === 403 ? 401 : status);

// The server pings every 15 seconds, so a longer silence is a dead line.
function watch(line) {
  clearTimeout(watchdog);
  watchdog = setTimeout(() => line.reader?.cancel(), 40000);
}

// While a button is held down nothing may move, or the click would land on something else.
addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("button, a, label")) return;
  pressed = new Promise((resolve) => {
    setTimeout(resolve, 700);
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => setTimeout(resolve), { once: true });
  });
});

on("config:request", ({ ctx }) => {
  ctx.request.headers["A2UI-Pass"] = document.getElementById("pass").value;
  ctx.request.headers["A2UI-Timezone"] = Intl.DateTimeFormat().resolvedOptions().timeZone;
  // A login that redirects means that the viewer has signed out. Its page is no stream.
  ctx.request.redirect = "manual";
});

on("sse:after:connection", (detail) => {
  started = true;
  report(200);
  watch(detail.connection);
});

on("sse:error", (detail) => {
  // After a patch that broke half-way, only the whole state can be trusted.
  if (endPatch) detail.connection.lastEventId = "-1";
  report(statusOf(detail.status));
});

// hx-sse reconnects only a stream that once was open.
on("finally:request", ({ ctx }) => {
  if (started) return;
  report(statusOf(ctx.response?.status));
  setTimeout(connect, 2000);
});

on("sse:before:message", (detail) => {
  watch(detail.connection);
  detail.waitUntil(Promise.resolve(pressed).then(() => (endPatch = beginPatch())));
});

on("sse:after:message", ({ message }) => {
  endPatch();
  endPatch = undefined;
  if (message.event) return;
  release((connection.revision = +message.id));
  // An unsent edit whose field is gone is sent all the same, so that the viewer is told.
  if ([...edits].some(([digest, edit]) => !edit.sent && !markersFor(digest).length)) send();
  htmx.trigger(stream, "a2ui:patched");
});
