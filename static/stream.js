// Follows the stream of patches that `hx-sse:connect` opens, and tells the viewer when it is down.

import { edits, markersFor, release } from "./fields.js";
import { beginPatch } from "./patches.js";
import { connection, save } from "./posts.js";

const stream = document.getElementById("stream");
const banner = document.getElementById("connection");
let hasConnected, endPatch, watchdog, pointerReleased, bannerTimer;

/** @param {number} status */
export function showStatus(status) {
  if (status === 404) return location.reload();
  if (status === 401) htmx.trigger(stream, "a2ui:expired");
  const text = status === 401 ? banner.dataset.expired : status >= 429 ? banner.dataset.offline : "";
  // A blip that mends itself is not worth a word.
  if (text) return (bannerTimer ??= setTimeout(() => (banner.textContent = text), 600));
  clearTimeout(bannerTimer);
  bannerTimer = undefined;
  banner.textContent = "";
}

// A redirect has the status 0, and another user's login gets 403.
const statusOf = (status = 503) => (status === 0 || status === 403 ? 401 : status);

// The server pings every 15 seconds, so a longer silence means a dead connection.
/** @param {SseConnection} sse */
function restartWatchdog(sse) {
  clearTimeout(watchdog);
  watchdog = setTimeout(() => sse.reader?.cancel(), 40000);
}

// While a button is held down nothing may move, or the click would land on something else.
addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("button, a, label")) return;
  pointerReleased = new Promise((resolve) => {
    setTimeout(resolve, 700);
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => setTimeout(resolve), { once: true });
  });
});

stream.addEventListener("htmx:config:request", (event) => {
  // A hidden tab holds no stream: browsers allow only six to one HTTP/1.1 server.
  if (document.hidden) event.preventDefault();
  event.detail.ctx.request.headers["A2UI-Timezone"] = Intl.DateTimeFormat().resolvedOptions().timeZone;
});

stream.addEventListener("htmx:sse:after:connection", ({ detail }) => {
  hasConnected = true;
  showStatus(200);
  restartWatchdog(detail.connection);
});

stream.addEventListener("htmx:sse:error", ({ detail }) => {
  // After a patch that broke half-way, only the whole state can be trusted.
  if (endPatch) detail.connection.lastEventId = "-1";
  showStatus(statusOf(detail.status));
});

// hx-sse reconnects only a stream that once was open.
stream.addEventListener("htmx:finally:request", ({ detail }) => {
  if (hasConnected) return;
  showStatus(statusOf(detail.ctx.response?.status));
  htmx.trigger(stream, "a2ui:retry");
});

stream.addEventListener("htmx:sse:before:message", ({ detail }) => {
  restartWatchdog(detail.connection);
  detail.waitUntil(Promise.resolve(pointerReleased).then(() => (endPatch = beginPatch())));
});

stream.addEventListener("htmx:sse:after:message", ({ detail: { message } }) => {
  endPatch();
  endPatch = undefined;
  if (message.event) return;
  release((connection.revision = +message.id));
  // An unsent edit whose field is gone is sent all the same, so that the viewer is told.
  if ([...edits].some(([digest, edit]) => !edit.sent && !markersFor(digest).length)) save();
  htmx.trigger(stream, "a2ui:patched");
});
