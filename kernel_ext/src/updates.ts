/** Registers the service worker, and hands the site to a new build once this is the only tab on the old one. */

import type { OfflineRequest, Switch } from "./protocol";

const POLL_MILLISECONDS = 100;
/** A tab that was just closed or reloaded takes a moment to let go. */
const FOR_CLOSING_TABS = 3000;
/** After this, it is the page's own requests that hold the new worker up, and a reload ends them. */
const FOR_ACTIVATION = 10_000;

async function within(milliseconds: number, holds: () => boolean | Promise<boolean>): Promise<boolean> {
  for (let left = milliseconds; !(await holds()); left -= POLL_MILLISECONDS) {
    if (left <= 0) return false;
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
  return true;
}

const tell = (worker: ServiceWorker | null, request: OfflineRequest): void => worker?.postMessage(request);

export class Updates {
  private readonly script: string;
  private readonly lock: string;
  private readonly counted: Promise<void>;

  /** `onStale` is called when the site's files are no longer of this page's build. */
  constructor(
    private readonly siteUrl: string,
    private readonly onStale: () => void,
  ) {
    const { serviceWorker, locks } = navigator;
    this.script = `${siteUrl}service-worker.js`;
    // The worker's list of clients also has closed tabs for a while, frames, and tabs that only show a file.
    this.lock = `borch-notebook tabs ${siteUrl}`;
    this.counted = new Promise((resolve) => {
      void locks.request(this.lock, { mode: "shared" }, () => new Promise(() => resolve()));
    });
    let { controller } = serviceWorker;
    serviceWorker.addEventListener("controllerchange", () => {
      if (controller?.scriptURL === this.script) onStale();
      ({ controller } = serviceWorker);
    });
    serviceWorker.onmessage = ({ data }) => data === "stale" && onStale();
  }

  /** `loaded` settles when the application is up. */
  async start(loaded: Promise<void>): Promise<void> {
    // A lone tab that is only loading loses nothing. The change of controller reloads it.
    if (navigator.serviceWorker.controller) await this.switchBuild();
    else if (!(await navigator.serviceWorker.getRegistration(this.siteUrl))) return this.startAfter(loaded);
    await (await this.register()).update();
  }

  /**
   * On a first visit the worker has nothing to serve, and hashing and storing each file on its way would hold the
   * page up. It later takes them from the browser's own cache. Until then, nothing else would notice a redeploy.
   */
  private async startAfter(loaded: Promise<void>): Promise<void> {
    const [before] = await Promise.all([this.buildOnHost(), loaded]);
    await this.register();
    const after = await this.buildOnHost();
    if (before && after && before !== after) this.onStale();
  }

  private register(): Promise<ServiceWorkerRegistration> {
    return navigator.serviceWorker.register(this.script, { updateViaCache: "none" });
  }

  /** Null if the host does not say. */
  private buildOnHost(): Promise<string | null> {
    return fetch(`${this.siteUrl}build.json`, { cache: "no-store" })
      .then((response) => (response.ok ? response.text() : null))
      .catch(() => null);
  }

  async switchBuild(): Promise<Switch> {
    const registration = await navigator.serviceWorker.getRegistration(this.siteUrl);
    if (registration?.waiting?.scriptURL !== this.script) return "done";
    if (!(await within(FOR_CLOSING_TABS, () => this.isAlone()))) return "other tabs";
    let asked: ServiceWorker | undefined;
    await within(FOR_ACTIVATION, () => {
      // A yet newer build may take the place of the one that waits.
      const { active, waiting } = registration;
      if (waiting && waiting !== asked) {
        // A browser activates no worker while the old one has work in hand.
        tell(active, { type: "abort" });
        tell(waiting, { type: "take over" });
        asked = waiting;
      }
      return !waiting;
    });
    return "done";
  }

  private async isAlone(): Promise<boolean> {
    await this.counted;
    const { held = [] } = await navigator.locks.query();
    return held.filter(({ name }) => name === this.lock).length <= 1;
  }
}
