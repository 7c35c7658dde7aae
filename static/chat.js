// The message box, and keeping the newest of the conversation in view.

const box = document.getElementById("say");
const button = document.getElementById("send");
const page = document.documentElement;
const toEnd = () => scrollTo(0, page.scrollHeight);
let following = true;
let unanswered = "";

button.addEventListener("click", (event) => {
  if (!box.value.trim()) {
    event.preventDefault();
    box.value = "";
  }
  box.focus();
  following = true;
});

// The message is no field of a surface, so only its own button posts it.
addEventListener("htmx:config:request", ({ detail }) => {
  const { submitter, body } = detail.ctx.request;
  if (submitter !== button) return;
  unanswered = box.value;
  body.append("say", unanswered);
  box.value = "";
});

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  button.click();
});

// A message that was not taken goes back into the box.
addEventListener("a2ui:status", ({ detail }) => {
  if (detail.control === "say" && detail.status >= 400 && detail.status < 500) box.value = unanswered + box.value;
});

addEventListener("scroll", () => (following = page.scrollHeight - scrollY - innerHeight < 48));
// The page does not move under someone who is filling in a surface.
addEventListener("a2ui:patched", () => following && !document.activeElement.closest(".a2-field") && toEnd());

toEnd();
if (parent === window) box.focus({ preventScroll: true });
