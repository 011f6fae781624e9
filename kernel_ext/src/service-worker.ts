/**
 * Serves one build of the site, whole, from the browser's cache.
 *
 * Files are cached under their hashes, and each build's worker carries its own list of them. So two
 * builds share what has not changed, and neither can be handed a file of the other's.
 */

import type { OfflineProgress, OfflineRequest } from "./protocol";

/** The site builder puts this in front of the bundle. */
declare const MANIFEST: {
  build: string;
  files: Record<string, [hash: string, size: number]>;
  /** Data sets, weights and copies. Those not saved `unasked` are when first used, or when the user asks for all. */
  data: { name: string; paths: string[]; unasked: boolean }[];
  absent: string[];
};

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
  onfetch(
    event: Extendable & { request: Request; respondWith(response: Response | Promise<Response>): void },
  ): void;
};

const { scope } = self.registration;
const openCache = (): Promise<Cache> => caches.open(`borch-notebook ${scope}`);
const keyOf = (path: string): string => `${scope}by-hash/${MANIFEST.files[path][0]}`;
const urlOf = (path: string): string => scope + path.split("/").map(encodeURIComponent).join("/");
const bytesOf = (paths: string[]): number => paths.reduce((sum, path) => sum + MANIFEST.files[path][1], 0);

const DATA = new Set(MANIFEST.data.flatMap(({ paths }) => paths));
const APPLICATION = Object.keys(MANIFEST.files).filter((path) => !DATA.has(path));
/** An address here that is none of the site's files can only be made from the name of one of the user's. */
const OWN_FOLDERS = /^(api|consoles|edit|files|lab|notebooks|repl|tree)\//;

const FILES_AT_A_TIME = 4;
/** Browsers end an event that takes too long, so the page asks for the site piece by piece. */
const A_REQUEST = { files: 40, bytes: 8_000_000 };

let downloads = new AbortController();
const fromHost = (path: string, cache: RequestCache = "no-cache"): Promise<Response> =>
  fetch(urlOf(path), { cache, signal: downloads.signal });

class Redeployed extends Error {}

async function hashOf(bytes: ArrayBuffer): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

const isAsBuilt = async (path: string, bytes: ArrayBuffer): Promise<boolean> =>
  (await hashOf(bytes)).startsWith(MANIFEST.files[path][0]);

/** Some hosts rewrite the files that they serve, so a wrong hash alone does not prove a redeploy. */
async function checkBuild(): Promise<void> {
  const { build } = await (await fromHost("build.json", "no-store")).json();
  if (build !== MANIFEST.build) throw new Redeployed();
}

async function download(path: string, cache: RequestCache = "no-cache"): Promise<Response> {
  const response = await fromHost(path, cache);
  const bytes = await response.arrayBuffer();
  if (!(await isAsBuilt(path, bytes))) {
    // A host may say "not modified" of a file that was replaced by one with an earlier date.
    if (cache !== "reload") return download(path, "reload");
    await checkBuild();
  }
  if (!response.ok) throw new Error(`${path}: HTTP ${response.status}`);
  return new Response(bytes, { headers: { "Content-Type": response.headers.get("Content-Type") ?? "" } });
}

async function tabs(): Promise<{ postMessage(message: string): void }[]> {
  const all = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  return all.filter(({ url }) => url.startsWith(scope));
}

async function tellTabs(message: "stale" | "saved data"): Promise<void> {
  for (const tab of await tabs()) tab.postMessage(message);
}

/** The host has moved on before this build was saved, so nothing can complete it. */
async function stepAside(): Promise<void> {
  await self.registration.unregister();
  await tellTabs("stale");
}

async function serve(path: string, event: Extendable & { request: Request }): Promise<Response> {
  const cache = await openCache();
  const saved = await cache.match(keyOf(path));
  if (saved) return saved;
  if (DATA.has(path)) {
    // Streamed, so that Python can show progress.
    const response = await fromHost(path);
    const copy = response.clone().arrayBuffer();
    const keep = async (bytes: ArrayBuffer): Promise<void> => {
      const sound = (await isAsBuilt(path, bytes)) ? new Response(bytes) : await download(path, "reload");
      await cache.put(keyOf(path), sound);
      await tellTabs("saved data");
    };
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

async function missingOf(paths: string[]): Promise<string[]> {
  const present = new Set((await (await openCache()).keys()).map(({ url }) => url));
  return paths.filter((path) => !present.has(keyOf(path)));
}

const dataFiles = (all: boolean): string[] => [
  ...new Set(MANIFEST.data.flatMap(({ paths, unasked }) => (all || unasked ? paths : []))),
];
const isFull = (error: unknown): boolean => (error as Error).name === "QuotaExceededError";

/** Fails only once all of its downloads have ended, so that what is counted afterwards is final. */
async function save(paths: string[]): Promise<void> {
  const cache = await openCache();
  const queue = [...paths];
  const drain = async (): Promise<void> => {
    for (let path = queue.shift(); path; path = queue.shift())
      await cache.put(keyOf(path), await download(path));
  };
  for (const outcome of await Promise.allSettled(Array.from({ length: FILES_AT_A_TIME }, drain))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
}

/** The application comes first, since no data is of use without it. */
async function saveSome(allData: boolean): Promise<OfflineProgress> {
  const wanted = [...APPLICATION, ...dataFiles(allData)];
  const next = (await missingOf(wanted)).slice(0, A_REQUEST.files);
  while (bytesOf(next.slice(0, -1)) > A_REQUEST.bytes) next.pop();
  let failure = {};
  try {
    await save(next);
  } catch (error) {
    if (error instanceof Redeployed) await stepAside();
    failure = { error: String(error), isFull: isFull(error) };
  }
  const missing = new Set(await missingOf(Object.keys(MANIFEST.files)));
  const lacking = (paths: string[]): string[] => paths.filter((path) => missing.has(path));
  // A file counts for a byte more than it has, or an empty one would not count.
  const weigh = (paths: string[]): number => bytesOf(paths) + paths.length;
  return {
    saved: weigh(wanted) - weigh(lacking(wanted)),
    total: weigh(wanted),
    hasApplication: !lacking(APPLICATION).length,
    unsaved: MANIFEST.data
      .filter(({ paths }) => lacking(paths).length)
      .map(({ name, paths }) => ({ name, bytes: bytesOf(lacking(paths)) })),
    absent: MANIFEST.absent,
    ...failure,
  };
}

/**
 * The claim at activation misses a kernel whose script was on its way. A tab that was reloaded by force may run
 * another build, and a claim cannot leave it out.
 */
async function claimKernels(): Promise<void> {
  const [all, served] = await Promise.all([tabs(), self.clients.matchAll({ type: "window" })]);
  if (all.length === served.length) await self.clients.claim();
}

async function answer(request: OfflineRequest): Promise<OfflineProgress | boolean> {
  switch (request.type) {
    case "save":
      await claimKernels();
      return saveSome(request.allData);
    case "abort":
      downloads.abort();
      downloads = new AbortController();
      return true;
    default:
      if (request.type === "activate" && (await tabs()).length > 1) return false;
      void self.skipWaiting();
      return true;
  }
}

/** An update takes over with all that "Ready offline" promised, unless there is no room for its data. */
async function saveUpdate(): Promise<void> {
  await save(await missingOf(APPLICATION));
  await save(await missingOf(dataFiles(false))).catch((error) => {
    if (!isFull(error)) throw error;
  });
}

async function dropOtherBuilds(): Promise<void> {
  // Some of the other files are then the next build's, which tidies up in its turn.
  if (self.registration.installing || self.registration.waiting) return;
  const cache = await openCache();
  const current = new Set(Object.keys(MANIFEST.files).map(keyOf));
  await Promise.all(
    (await cache.keys()).filter(({ url }) => !current.has(url)).map((key) => cache.delete(key)),
  );
}

// A first visit saves files later, once the kernel is up.
self.oninstall = (event) => {
  if (self.registration.active) event.waitUntil(saveUpdate());
};

self.onactivate = (event) => event.waitUntil(dropOtherBuilds().then(() => self.clients.claim()));

self.onmessage = (event) =>
  event.waitUntil(answer(event.data).then((reply) => event.ports[0]?.postMessage(reply)));

function decoded(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

self.onfetch = (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const address = origin + pathname;
  if (!address.startsWith(scope)) return;
  const path = decoded(address.slice(scope.length)).replace(/(^|\/)$/, "$1index.html");
  const has = (file: string): boolean =>
    event.request.method === "GET" && Object.hasOwn(MANIFEST.files, file);
  if (has(path)) event.respondWith(serve(path, event));
  else if (has(`${path}/index.html`)) {
    event.respondWith(Response.redirect(event.request.url.replace(pathname, `${pathname}/`)));
  } else if (OWN_FOLDERS.test(path))
    event.respondWith(new Response("This site has no such file.", { status: 404 }));
};
