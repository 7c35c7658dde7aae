// Types for `tsc`: the parts of htmx 4 and hx-sse that the scripts use.

interface HtmxRequest extends RequestInit {
  body: FormData | URLSearchParams;
  headers: Record<string, string>;
  submitter?: PageElement;
}

interface HtmxContext {
  request: HtmxRequest;
  response?: { status: number; headers: Headers };
  fetch?(url: string, request: HtmxRequest): Promise<Response>;
}

interface SseConnection {
  lastEventId: string;
  reader: ReadableStreamDefaultReader | null;
}

interface SseMessageDetail {
  connection: SseConnection;
  message: { data: string; event: string; id: string };
  waitUntil(work: Promise<unknown>): void;
}

interface HtmxInternals {
  morph(old: Element, fresh: DocumentFragment): void;
  onTrigger(element: Element, triggers: string, handler: (event: Event) => void): void;
}

interface HtmxExtension {
  init?(internals: HtmxInternals): void;
  htmx_before_process?(root: Element): boolean;
  htmx_before_morph_node?(element: PageElement, detail: { newNode: PageElement }): boolean | void;
  htmx_before_morph_attr?(element: PageElement, detail: { attrName: string }): boolean;
  htmx_sse_before_message?(element: Element, detail: SseMessageDetail): void;
  /** Called for each `<hx-NAME>` of a message. */
  [hook: `htmx_process_${string}`]: (patch: HTMLTemplateElement) => void;
}

declare var htmx: {
  config: { defaultTimeout: number };
  ajax(method: string, url: string, options: { source: Element; event?: Event }): Promise<void>;
  process(root: Element): void;
  registerExtension(name: string, extension: HtmxExtension): void;
  timeout(milliseconds: number): Promise<void>;
  trigger<K extends keyof CustomEvents>(target: Element | Document, type: K, detail?: CustomEvents[K]): boolean;
};

interface CustomEvents {
  "htmx:config:request": { ctx: HtmxContext };
  "htmx:after:request": { ctx: HtmxContext };
  "htmx:after:swap": { ctx: HtmxContext };
  "htmx:finally:request": { ctx: HtmxContext };
  "htmx:sse:after:connection": { connection: SseConnection };
  "htmx:sse:error": { connection: SseConnection; status?: number };
  "htmx:sse:before:message": SseMessageDetail;
  "htmx:sse:after:message": Omit<SseMessageDetail, "waitUntil">;
}
