// What typing, leaving a field and pressing a button do.

import { markerOf, noteEarlyEdits, noteEdit, setComposing, showReadout, sync } from "./fields.js";
import { bindForm, connection, save, saveBeforeLeaving, saveSoon, touch } from "./posts.js";
import { showStatus } from "./stream.js";
import { prepare, select } from "./widgets.js";

const form = document.getElementById("form");
const notice = document.getElementById("notice");
let idleTimer, blocked, pointerDownAt, clickedAt;

// The viewer is done with a field for now, so its checks may show.
/** @param {HTMLInputElement} input */
function finishEditing(input) {
  clearTimeout(idleTimer);
  if ("untouched" in markerOf(input).dataset) touch(input);
  save();
}

function onEdit({ target, isComposing = false }) {
  if (!markerOf(target)) return;
  noteEdit(target);
  showReadout(target);
  clearTimeout(idleTimer);
  if (isComposing || !("live" in markerOf(target).dataset)) return;
  saveSoon();
  idleTimer = setTimeout(() => target.isConnected && finishEditing(target), 1000);
}

form.addEventListener("input", onEdit);
form.addEventListener("compositionstart", ({ target }) => setComposing(target));
form.addEventListener("compositionend", (event) => {
  setComposing();
  onEdit(event);
});
form.addEventListener("change", ({ target }) => {
  if (markerOf(target) && target.matches("[type=checkbox], [type=radio], [type=range]")) finishEditing(target);
});
form.addEventListener("focusout", ({ target, relatedTarget }) => {
  if (!markerOf(target) || relatedTarget?.name === target.name) return;
  // Switching windows is not leaving the field.
  if (document.activeElement === target) return save();
  finishEditing(target);
  setTimeout(() => markerOf(target) && sync(markerOf(target)));
});

form.addEventListener("pointerdown", ({ timeStamp }) => (pointerDownAt = timeStamp));
form.addEventListener("click", (event) => {
  if (!event.detail || !event.target.closest("[name=press]:not([data-repeats])")) return;
  // The second click of a pair never counts; later ones do, if they are not part of a flurry.
  const isRepeat = event.detail === 2 || (event.detail > 2 && event.timeStamp - clickedAt < 300);
  // Pressing the button made the viewer leave a field, and that edit was refused.
  if (isRepeat || connection.refusedAt > pointerDownAt) event.preventDefault();
  clickedAt = event.timeStamp;
});
// This runs before htmx's listener, and keeps from it what is no press or is still being answered.
form.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (button?.name && (!button.ariaBusy || "repeats" in button.dataset)) return notice.replaceChildren();
  event.preventDefault();
  event.stopImmediatePropagation();
});

form.addEventListener("keydown", (event) => {
  const { target } = event;
  // A saved password is only dots in an empty field, so deleting it makes no input event.
  if (/Backspace|Delete/.test(event.key) && target.matches("[type=password]:placeholder-shown")) {
    noteEdit(target);
    save();
  }
  if (event.key !== "Enter" || event.isComposing || !target.matches("input, button")) return;
  if (event.repeat || target.matches("input")) event.preventDefault();
  if (event.repeat || !markerOf(target)) return;
  const button = defaultButton(target);
  if (button) button.click();
  else finishEditing(target);
});

// Enter presses a button only if it is clearly the one that submits this field.
/** @param {HTMLInputElement} input */
function defaultButton(input) {
  const pointer = `${markerOf(input).dataset.pointer}/`;
  const region = (element) => element.closest("dialog, section");
  const buttons = [...region(input).querySelectorAll("[data-submits]")].filter(
    (button) =>
      region(button) === region(input) &&
      button.checkVisibility() &&
      JSON.parse(button.dataset.submits).some((sent) => pointer.startsWith(`${sent}/`)),
  );
  const primary = buttons.filter((button) => button.matches(".primary"));
  const candidates = primary.length ? primary : buttons;
  return candidates.length === 1 && candidates[0];
}

// Once the messages of a blocked press are on the page, lead the viewer to the first.
function showFirstError() {
  if (!blocked || blocked.revision > connection.revision) return;
  const region = blocked.button.closest("dialog, section");
  blocked = undefined;
  const invalid = region?.querySelector("[aria-invalid]");
  const panel = invalid?.closest("[data-behind]");
  if (panel) select(document.getElementById(panel.getAttribute("aria-labelledby")));
  invalid?.focus();
}

addEventListener("a2ui:patched", showFirstError);
addEventListener("a2ui:status", ({ detail }) => showStatus(detail.status));
addEventListener("a2ui:blocked", ({ detail }) => {
  blocked = detail;
  notice.textContent = "";
  showFirstError();
});

notice.addEventListener("click", ({ target }) => target.closest("button") && (notice.textContent = ""));

addEventListener("pagehide", saveBeforeLeaving);

if (!document.body.matches(".a2-embedded")) history.replaceState(null, "", "./");
noteEarlyEdits();
prepare(form);
bindForm();
save();
htmx.process(document.getElementById("stream"));
