import { MessageProcessor } from "@a2ui/web_core/v0_9";

// The first messages are in the page; later ones come over SSE.
export function start(catalog, show) {
  const processor = new MessageProcessor([catalog]);
  const take = (json) => processor.processMessages([JSON.parse(json)].flat());
  processor.onSurfaceCreated(show);
  take(document.getElementById("messages").textContent);
  new EventSource("stream").onmessage = ({ data }) => take(data);
}
