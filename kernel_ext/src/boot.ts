/**
 * Inlined at the top of every page, so that it runs even from `file://`. It says why a browser cannot
 * run the site, and otherwise starts the kernel's worker while JupyterLite is still loading.
 */

import { askServiceWorker, workerUrl } from "./protocol";

const { root = ".", kernel } = (document.currentScript as HTMLScriptElement).dataset;
const siteUrl = new URL(`${root}/`, location.href).href;

function refuse(title: string, remedy: string): void {
  window.stop();
  const [heading, text, body] = ["h1", "p", "body"].map((tag) => document.createElement(tag));
  heading.textContent = title;
  text.textContent = remedy;
  body.style.cssText =
    "font: 18px/1.5 system-ui, sans-serif; max-width: 36em; margin: 4em auto; padding: 0 1em";
  body.append(heading, text);
  document.documentElement.replaceChildren(document.head, body);
}

async function useServiceWorker(): Promise<void> {
  const { serviceWorker } = navigator;
  serviceWorker.onmessage = ({ data }) => {
    if (data === "stale") (borchBoot.onStale ?? (() => location.reload()))();
  };
  // A finished update waits until no tab runs the old build. A lone tab that is only loading loses nothing.
  const { waiting } = (await serviceWorker.getRegistration(siteUrl)) ?? {};
  if (waiting?.scriptURL === `${siteUrl}service-worker.js` && serviceWorker.controller) {
    serviceWorker.addEventListener("controllerchange", () => location.reload());
    await askServiceWorker(waiting, { type: "activate" });
  }
  const registration = await serviceWorker.register(`${siteUrl}service-worker.js`, {
    updateViaCache: "none",
  });
  await registration.update();
}

function start(): void {
  const url = workerUrl(siteUrl, new URLSearchParams(location.search).get("backend"));
  const newWorker = (): Worker => new Worker(url, { type: "module" });
  const early = kernel === undefined ? [] : [newWorker()];
  globalThis.borchBoot = { siteUrl, takeWorker: () => early.pop() ?? newWorker() };
  // With the host gone the update check fails, and the saved build goes on serving.
  if ("serviceWorker" in navigator) useServiceWorker().catch(console.info);
}

if (location.protocol === "file:") {
  refuse(
    "This site cannot run from a file:// address",
    "Browsers do not start workers from files. Run `borch-notebook serve --site FOLDER` on this folder, " +
      "or put it on any static web host, and open that address.",
  );
} else if (!("Suspending" in WebAssembly)) {
  refuse(
    "This browser lacks WebAssembly JSPI",
    "Python needs JavaScript Promise Integration (JSPI) to wait for the GPU. Open this page in Chrome or Edge 137 " +
      "or later, or in Firefox 153 or later. Safari has JSPI from version 27.",
  );
} else {
  start();
}
