// Who owns a field's value. It is the viewer's until the page shows the revision that holds
// their last edit, or while an IME composes; at any other time it is the server's.

const IDLE_MS = 400;

/** @typedef {{name: string, values: any[], at: number, stamp: string, sent?: boolean, revision?: number}} Edit */
/** @type {Map<string, Edit>} By the field's digest. */
export const edits = new Map();
let composing;

/** @param {string} name */
export const digestOf = (name) => name.split(":").pop();
/** @param {HTMLInputElement} input */
export const markerOf = (input) => input.name && document.getElementById(`${input.name.split(":")[0]}-was`);

const inputsOf = (name) => [...document.getElementsByName(name)];
const isTicked = (input) => input.type === "checkbox" || input.type === "radio";
const stampOf = (marker) => marker.value + marker.dataset.resets;

/** @param {HTMLInputElement} input */
export function noteEdit(input) {
  // One byte too many is enough for the server to refuse a file.
  const files = input.files && [...input.files].map((file) => new File([file.slice(0, +input.dataset.most + 1)], file.name));
  const values = files ?? inputsOf(input.name).filter((i) => i.checked || !isTicked(i)).map((i) => i.value);
  const stamp = stampOf(markerOf(input));
  edits.set(digestOf(input.name), { name: input.name, values, at: performance.now(), stamp });
}

export function setComposing(input) {
  composing = input;
}

// What was entered before this script ran.
export function noteEarlyEdits() {
  for (const input of document.querySelectorAll("#surfaces :is(input, textarea)[name]")) {
    const differs = isTicked(input) ? input.checked !== input.defaultChecked : !same(input, input.defaultValue);
    if (differs && markerOf(input)) noteEdit(input);
  }
}

/** @param {number} shownRevision */
export function release(shownRevision) {
  for (const [digest, edit] of edits) {
    if (edit.revision <= shownRevision) {
      edits.delete(digest);
      markersFor(digest).forEach(sync);
    }
  }
}

export const markersFor = (digest) => document.querySelectorAll(`[name^="was:"][name$=":${digest}"]`);

/** @param {HTMLInputElement} marker The hidden input that holds what the server drew. */
export function sync(marker) {
  const name = marker.name.slice(4);
  const inputs = inputsOf(name);
  if (inputs.includes(composing)) return;
  const isDraft = "draft" in marker.dataset;
  let edit = edits.get(digestOf(name));
  if (edit && !edit.sent) {
    // Text that waits to be sent gives way to the agent's write, unless typing is under way.
    const written = !isDraft && edit.stamp !== stampOf(marker);
    edit.stamp = stampOf(marker);
    if (written && performance.now() - edit.at > IDLE_MS) edit = void edits.delete(digestOf(name));
  }
  // The server never sends a password back, so its silence is not a reason to clear one.
  if (!edit && isDraft && "secret" in marker.dataset) return;
  const drawn = JSON.parse(marker.value);
  const values = edit?.values ?? drawn;
  for (const input of inputs) {
    if (input.files) {
      if (!edit) input.value = "";
    } else if (isTicked(input)) {
      input.defaultChecked = drawn.includes(input.value);
      input.checked = values.includes(input.value);
    } else {
      if (!same(input, values[0])) input.value = values[0];
      if (!edit && input !== document.activeElement && input.defaultValue !== drawn[0]) input.defaultValue = drawn[0];
      showReadout(input);
    }
  }
}

export function showReadout(input) {
  const readout = document.getElementById(`${input.id}-readout`);
  if (readout && readout.textContent !== input.value) readout.textContent = input.value;
}

// "1.50" comes back as 1.5, and rewriting it would eat the zero that was just typed.
function same(input, text) {
  const isNumber = input.type === "number" || input.type === "range";
  return input.value === text || (isNumber && input.value && text && +input.value === +text);
}
