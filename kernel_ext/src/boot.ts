/**
 * Inlined at the top of every page, so that it runs even from `file://`. It says why a browser cannot
 * run the site, and otherwise starts the kernel's worker while JupyterLite is still loading.
 */

import korean from "../translations/ko/boot.json";
import { keepBackend } from "./backend-choice";
import { forwardLinks } from "./link-address";
import { answerApiCallsHere } from "./no-server";
import { workerUrl } from "./protocol";
import { pageLanguage, say, speak } from "./say";
import { Updates } from "./updates";

const { root = ".", kernel } = (document.currentScript as HTMLScriptElement).dataset;
const siteUrl = new URL(`${root}/`, location.href).href;

function refuse(title: string, remedy: string): void {
  window.stop();
  const [heading, text, body] = ["h1", "p", "body"].map((tag) => document.createElement(tag));
  heading.textContent = title;
  text.textContent = remedy;
  body.style.cssText =
    "font: 18px/1.5 system-ui, sans-serif; max-width: 36em; margin: 4em auto; padding: 0 1em; word-break: keep-all";
  body.append(heading, text);
  document.documentElement.lang = pageLanguage();
  document.documentElement.replaceChildren(document.head, body);
}

function start(): void {
  const backend = new URLSearchParams(location.search).get("backend");
  const url = workerUrl(siteUrl, backend);
  const newWorker = (): Worker => new Worker(url, { type: "module" });
  const early = kernel === undefined ? [] : [newWorker()];
  const onStale = (): void => (borchBoot.onStale ?? (() => location.reload()))();
  const updates = "serviceWorker" in navigator ? new Updates(siteUrl, onStale) : null;
  const loading = Promise.withResolvers<void>();
  globalThis.borchBoot = {
    siteUrl,
    onLoaded: loading.resolve,
    takeWorker: () => early.pop() ?? newWorker(),
    switchBuild: async () => updates?.switchBuild() ?? "done",
  };
  answerApiCallsHere(siteUrl);
  if (backend) keepBackend(siteUrl, backend);
  // With the host gone the update check fails, and the saved build goes on serving.
  updates?.start(loading.promise).catch(console.info);
}

// Jupyter's settings are beyond reach in a browser that cannot run it.
if (navigator.language.startsWith("ko"))
  speak({ language: "ko-KR", sentences: new Map(Object.entries(korean)) });

if (location.protocol === "file:") {
  refuse(
    say("This site cannot run from a file:// address"),
    say(
      "Browsers do not start workers from files. Run `borch-notebook serve --site FOLDER` on this folder, " +
        "or put it on any static web host, and open that address.",
    ),
  );
} else if (!("Suspending" in WebAssembly)) {
  refuse(
    say("This browser lacks WebAssembly JSPI"),
    say(
      "Python needs JavaScript Promise Integration (JSPI) to wait for the GPU. Open this page in Chrome or Edge 137 " +
        "or later, or in Firefox 153 or later. Safari has JSPI from version 27.",
    ),
  );
} else if (!forwardLinks(siteUrl)) {
  start();
}
