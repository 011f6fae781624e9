/**
 * Serves one build of the site, whole, from the browser's cache.
 *
 * Files are cached under their hashes, and each build's worker carries its own list of them. So two
 * builds share what has not changed, and neither can be handed a file of the other's.
 */

import type { OfflineProgress, OfflineRequest } from "./protocol";

/** The site builder puts this in front of the bundle. */
declare const MANIFEST: { build: string; files: Record<string, [hash: string, size: number]> };

interface Extendable extends Event {
  waitUntil(work: Promise<unknown>): void;
}

/** The part of `ServiceWorkerGlobalScope` in use: its own types cannot be loaded beside the page's. */
declare const self: {
  registration: ServiceWorkerRegistration;
  clients: {
    claim(): Promise<void>;
    matchAll(options: object): Promise<{ url: string; postMessage(message: string): void }[]>;
  };
  skipWaiting(): Promise<void>;
  oninstall(event: Extendable): void;
  onactivate(event: Extendable): void;
  onmessage(event: Extendable & MessageEvent<OfflineRequest>): void;
  onfetch(event: Extendable & { request: Request; respondWith(response: Promise<Response>): void }): void;
};

const { scope } = self.registration;
const openCache = (): Promise<Cache> => caches.open(`borch-notebook ${scope}`);
const keyOf = (path: string): string => `${scope}by-hash/${MANIFEST.files[path][0]}`;
const urlOf = (path: string): string => scope + path.split("/").map(encodeURIComponent).join("/");
/** Data sets and weights are saved when first used, or when the user asks for them all. */
const isData = (path: string): boolean => path.startsWith("data/") && MANIFEST.files[path][1] > 100_000;

const FILES_AT_A_TIME = 4;
const FILES_A_REQUEST = 40;

class Redeployed extends Error {}

async function hashOf(bytes: ArrayBuffer): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Some hosts rewrite the files that they serve, so a wrong hash alone does not prove a redeploy. */
async function verify(path: string, bytes: ArrayBuffer): Promise<void> {
  if ((await hashOf(bytes)).startsWith(MANIFEST.files[path][0])) return;
  const { build } = await (await fetch(`${scope}build.json`, { cache: "no-store" })).json();
  if (build !== MANIFEST.build) throw new Redeployed();
}

async function download(path: string): Promise<Response> {
  const response = await fetch(urlOf(path), { cache: "no-cache" });
  const bytes = await response.arrayBuffer();
  await verify(path, bytes);
  if (!response.ok) throw new Error(`${path}: HTTP ${response.status}`);
  return new Response(bytes, { headers: { "Content-Type": response.headers.get("Content-Type") ?? "" } });
}

async function tabs(): Promise<{ postMessage(message: string): void }[]> {
  const all = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  return all.filter(({ url }) => url.startsWith(scope));
}

/** The host has moved on before this build was saved, so nothing can complete it. */
async function stepAside(): Promise<void> {
  await self.registration.unregister();
  for (const tab of await tabs()) tab.postMessage("stale");
}

async function serve(path: string, event: Extendable & { request: Request }): Promise<Response> {
  const cache = await openCache();
  const saved = await cache.match(keyOf(path));
  if (saved) return saved;
  if (isData(path)) {
    // Streamed, so that Python can show progress.
    const response = await fetch(urlOf(path), { cache: "no-cache" });
    const copy = response.clone().arrayBuffer();
    const keep = async (bytes: ArrayBuffer) =>
      verify(path, bytes).then(() => cache.put(keyOf(path), new Response(bytes)));
    if (response.ok) event.waitUntil(copy.then(keep));
    return response;
  }
  try {
    const response = await download(path);
    event.waitUntil(cache.put(keyOf(path), response.clone()));
    return response;
  } catch (error) {
    if (!(error instanceof Redeployed)) throw error;
    await stepAside();
    const again = { headers: { "Content-Type": "text/html", Refresh: "0" } };
    return event.request.mode === "navigate" ? new Response("Updating…", again) : Response.error();
  }
}

/** Saves up to `most` of the files that are still missing. */
async function save(withData: boolean, most: number): Promise<OfflineProgress> {
  const cache = await openCache();
  const present = new Set((await cache.keys()).map(({ url }) => url));
  const all = Object.keys(MANIFEST.files);
  const wanted = all.filter((path) => withData || !isData(path));
  const missing = (paths: string[]): string[] => paths.filter((path) => !present.has(keyOf(path)));
  const queue = missing(wanted).slice(0, most);
  const drain = async (): Promise<void> => {
    for (let path = queue.pop(); path; path = queue.pop()) {
      await cache.put(keyOf(path), await download(path));
      present.add(keyOf(path));
    }
  };
  await Promise.all(Array.from({ length: FILES_AT_A_TIME }, drain));
  const missingData = missing(all.filter(isData)).reduce((bytes, path) => bytes + MANIFEST.files[path][1], 0);
  return { saved: wanted.length - missing(wanted).length, total: wanted.length, missingData };
}

async function answer(request: OfflineRequest): Promise<OfflineProgress | boolean> {
  if (request.type === "activate") {
    const alone = (await tabs()).length <= 1;
    if (alone) await self.skipWaiting();
    return alone;
  }
  try {
    return await save(request.data, FILES_A_REQUEST);
  } catch (error) {
    if (error instanceof Redeployed) await stepAside();
    return { saved: 0, total: 1, missingData: 0, error: String(error) };
  }
}

async function dropOtherBuilds(): Promise<void> {
  const cache = await openCache();
  const current = new Set(Object.keys(MANIFEST.files).map(keyOf));
  await Promise.all(
    (await cache.keys()).filter(({ url }) => !current.has(url)).map((key) => cache.delete(key)),
  );
}

// A first visit saves files later, once the kernel is up. An update is whole before it can take over.
self.oninstall = (event) => {
  if (self.registration.active) event.waitUntil(save(false, Infinity));
};

self.onactivate = (event) => event.waitUntil(dropOtherBuilds().then(() => self.clients.claim()));

self.onmessage = (event) =>
  event.waitUntil(answer(event.data).then((reply) => event.ports[0].postMessage(reply)));

self.onfetch = (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const address = origin + pathname;
  if (event.request.method !== "GET" || !address.startsWith(scope)) return;
  const path = decodeURIComponent(address.slice(scope.length)).replace(/(^|\/)$/, "$1index.html");
  if (Object.hasOwn(MANIFEST.files, path)) event.respondWith(serve(path, event));
  else if (Object.hasOwn(MANIFEST.files, `${path}/index.html`)) {
    event.respondWith(
      Promise.resolve(Response.redirect(event.request.url.replace(pathname, `${pathname}/`))),
    );
  }
};
