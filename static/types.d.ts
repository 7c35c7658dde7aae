// Types for `tsc`: the events that the scripts send each other, and the elements that they look up.

interface CustomEvents {
  "a2ui:typing": void;
  "a2ui:save": void;
  "a2ui:status": { status: number; name?: string; code?: string; revision?: string; control?: string };
  "a2ui:blocked": { button: PageElement; revision: string };
  "a2ui:placing": { patch: HTMLTemplateElement };
  "a2ui:patched": void;
  "a2ui:retry": void;
  "a2ui:expired": void;
  "studio:show": void;
}

/** An element of unknown tag. It has the properties of each kind in use, so only a typo is an error. */
type PageElement = HTMLInputElement &
  Pick<HTMLDialogElement, "open" | "close" | "showModal"> &
  Pick<HTMLFormElement, "enctype"> &
  Pick<HTMLIFrameElement, "contentDocument"> &
  Pick<HTMLMediaElement, "load"> &
  Pick<HTMLTemplateElement, "content"> &
  Pick<HTMLTextAreaElement, "rows"> & { preload: string };

type PageEvents = WindowEventMap &
  Record<"submit", { submitter: PageElement }> &
  Record<"focusout", { relatedTarget: PageElement }> & { [K in keyof CustomEvents]: CustomEvent<CustomEvents[K]> };

type PageListener<K extends keyof PageEvents> = (event: { target: PageElement } & PageEvents[K]) => void;

interface ParentNode {
  querySelector(selectors: string): PageElement;
  querySelectorAll(selectors: string): NodeListOf<PageElement>;
}

interface Element {
  closest(selectors: string): PageElement;
}

interface Document {
  getElementById(id: string): PageElement;
  getElementsByName(name: string): NodeListOf<PageElement>;
}

interface HTMLInputElement {
  addEventListener<K extends keyof PageEvents>(type: K, listener: PageListener<K>): void;
}

declare function addEventListener<K extends keyof PageEvents>(type: K, listener: PageListener<K>): void;
