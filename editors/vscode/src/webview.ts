/** Runs inside a panel. It draws nothing: it swaps in the server's markup, keeping what the user has unfolded. */

import type { View } from "./protocol";

declare function acquireVsCodeApi(): { postMessage(message: object): void };

const editor = acquireVsCodeApi();
let shown: View | undefined;

window.addEventListener("message", ({ data: view, origin }: MessageEvent<View>) => {
  const [style, holder] = [document.getElementById("style"), document.getElementById("view")];
  if (origin !== window.origin || !style || !holder || view.body === shown?.body) return;
  const same = shown !== undefined && view.run_dir === shown.run_dir && view.title === shown.title;
  const unfolded = same ? [...holder.querySelectorAll("details[open]")].map((fold) => fold.id) : [];
  style.textContent = view.style;
  holder.innerHTML = view.body;
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
  if (!same) window.scrollTo(0, 0);
  shown = view;
});

document.addEventListener("click", (event) => {
  const clicked = event.target instanceof Element ? event.target.closest("button, a") : null;
  if (clicked instanceof HTMLButtonElement) {
    editor.postMessage(Object.fromEntries(Object.entries(clicked.dataset)));
  } else if (clicked) {
    // The editor's own handler of links neither unfolds a target nor understands a link in SVG.
    event.preventDefault();
    event.stopPropagation();
    const fold = document.getElementById(clicked.getAttribute("href")?.slice(1) ?? "")?.closest("details");
    fold?.setAttribute("open", "");
    fold?.scrollIntoView();
  }
});

editor.postMessage({ action: "ready" });
