// Says when a text is near the end of the page. It looks at few nodes, and into shadow roots.

const now = () => performance.timeOrigin + performance.now();

function findLast(text) {
  const pending = [document.querySelector("main")];
  for (let looked = 0; pending.length && looked < 300; looked++) {
    const node = pending.pop();
    if (node?.nodeType === Node.TEXT_NODE && node.data.trim() === text) return node;
    if (node) pending.push(node.previousSibling, node.shadowRoot?.lastChild, node.lastChild);
  }
}

function afterThisTask(then) {
  const channel = new MessageChannel();
  channel.port1.onmessage = then;
  channel.port2.postMessage(0);
}

// The end of the first frame that holds the text.
window.painted = (text) =>
  new Promise((resolve) => {
    const look = () => (findLast(text) ? afterThisTask(() => resolve(now())) : requestAnimationFrame(look));
    requestAnimationFrame(look);
  });

// When the text is in the DOM. `near` is a text beside which it will come.
window.changed = (text, near) =>
  new Promise((resolve) => {
    function look(again) {
      if (findLast(text)) resolve(now(), observer.disconnect());
      else if (again) afterThisTask(() => look(again - 1));
    }
    const observer = new MutationObserver(() => look(2));
    for (let node = findLast(near); node; node = node.getRootNode().host)
      observer.observe(node.getRootNode(), { subtree: true, childList: true, characterData: true });
  });
