// <a2ui-frame src="embedUrl" [floating] [label] [scheme] [theme] [renew]>
customElements.get("a2ui-frame") || customElements.define("a2ui-frame", class extends HTMLElement {
  static observedAttributes = ["src", "scheme", "theme"];
  #frame; #origin; #timer; #renewed = 0;

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" }), css = new CSSStyleSheet();
    css.replaceSync(`:host,iframe{display:block}iframe{width:100%;height:0;border:0}button{display:none}
:host([floating]){position:fixed;inset:auto 16px 16px auto;z-index:9999;
button{display:block;margin:12px 0 0 auto;padding:12px 20px;border:0;border-radius:24px;font:inherit;color:#fff;background:#222;cursor:pointer}
iframe{width:min(400px,100vw - 32px);height:min(600px,100dvh - 100px)!important;border-radius:16px;box-shadow:0 8px 40px #0004}}
:host([floating]:not([open])) iframe{display:none}`);
    root.adoptedStyleSheets = [css];
    root.innerHTML = `<iframe part=frame sandbox="allow-scripts allow-same-origin allow-forms allow-popups allow-popups-to-escape-sandbox"></iframe><button part=launcher aria-expanded=false>`;
    const [frame, button] = root.querySelectorAll("*");
    this.#frame = frame;
    button.onclick = () => (button.ariaExpanded = `${this.toggleAttribute("open")}`);
    frame.onload = () => {
      if (!this.#origin) return;
      this.#greet();
      this.#timer = setTimeout(() => this.#emit("error", { code: "unreachable" }), 3000);
    };
  }

  connectedCallback() {
    this.#frame.title = this.#frame.nextSibling.textContent = this.getAttribute("label") ?? "Assistant";
    addEventListener("message", this);
  }

  disconnectedCallback() { removeEventListener("message", this); }

  attributeChangedCallback(name, _, value) {
    if (name !== "src") return this.#greet();
    if (value) this.#origin = new URL(this.#frame.src = value, location.href).origin;
  }

  /** @param {MessageEvent} event */
  async handleEvent({ source, origin, data }) {
    if (source !== this.#frame.contentWindow || origin !== this.#origin) return;
    clearTimeout(this.#timer);
    const { a2ui: type, detail } = data, renew = this.getAttribute("renew");
    if (type === "height") return (this.#frame.style.height = detail + "px");
    this.#emit(type, detail);
    if (type !== "expired" || !renew || Date.now() - this.#renewed < 1000) return;
    this.#renewed = Date.now();
    try {
      this.setAttribute("src", new URL((await (await fetch(renew, { method: "POST" })).json()).embedUrl).href);
    } catch { this.#emit("error", { code: "not_renewed" }); }
  }

  #emit(type, detail) { this.dispatchEvent(new CustomEvent(type, { detail })); }

  #greet() {
    const scheme = this.getAttribute("scheme") ?? getComputedStyle(this).colorScheme.replace("normal", "light");
    const host = { a2ui: "host", scheme, theme: this.getAttribute("theme"), floating: this.hasAttribute("floating") };
    this.#frame.contentWindow?.postMessage(host, this.#origin);
    this.#frame.style.colorScheme = scheme;
  }
});
