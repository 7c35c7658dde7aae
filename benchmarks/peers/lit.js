import { basicCatalog, Context } from "@a2ui/lit/v0_9";
import { renderMarkdown } from "@a2ui/markdown-it";
import { ContextProvider } from "@lit/context";
import { start } from "./start.js";

const main = document.querySelector("main");
new ContextProvider(main, { context: Context.markdown, initialValue: renderMarkdown });
start(basicCatalog, (surface) => main.append(Object.assign(document.createElement("a2ui-surface"), { surface })));
