import { renderMarkdown } from "@a2ui/markdown-it";
import { A2uiSurface, basicCatalog, MarkdownContext } from "@a2ui/react/v0_9";
import { createElement } from "react";
import { createRoot } from "react-dom/client";
import { start } from "./start.js";

start(basicCatalog, (surface) => {
  const app = createElement(MarkdownContext, { value: renderMarkdown }, createElement(A2uiSurface, { surface }));
  createRoot(document.querySelector("main")).render(app);
});
