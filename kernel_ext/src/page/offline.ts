/** Has the service worker save the site, and tells the user what works offline and when a new build is ready. */

import { Notification } from "@jupyterlab/apputils";
import { askToSave, type OfflineProgress } from "../protocol";
import { say } from "../say";

export const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;

const RETRY_MILLISECONDS = 30_000;
const LONGEST_NAME = 28;

const newVersion = (): string => say("A new version of this site is ready.");

const failureOf = ({ error, isFull }: OfflineProgress): string | undefined =>
  isFull ? say("This browser has no room for more.") : error;

function readyExcept([first, ...rest]: string[]): string {
  // After a forced reload, the browser keeps this one page from what is saved.
  const ready = navigator.serviceWorker.controller
    ? say("Ready offline")
    : say("Ready offline after a reload");
  if (!first) return ready;
  const name = first.length > LONGEST_NAME ? `${first.slice(0, LONGEST_NAME)}…` : first;
  return rest.length > 0
    ? say("{ready}, except {name} and {count} more", { ready, name, count: rest.length })
    : say("{ready}, except {name}", { ready, name });
}

/** The status bar's text, and its tooltip. */
function readiness(progress: OfflineProgress): [string, string] {
  const { unsaved, absent } = progress;
  const text = readyExcept([...absent, ...unsaved.map(({ name }) => name)]);
  const sizes = unsaved.map(({ name, bytes }) => `${name} (${megabytes(bytes)})`).join(", ");
  const lines = [
    absent.length && say("Lessons need the internet for: {names}.", { names: absent.join(", ") }),
    sizes && say("Saved when first used, or by File > Save All Data for Offline Use: {sizes}.", { sizes }),
    failureOf(progress),
    say("What your own code downloads or installs from other sites needs the internet."),
  ];
  return [text, lines.filter(Boolean).join("\n")];
}

export class Offline {
  private saving: Promise<void> = Promise.resolve();
  private hasBegun = false;
  private isSwitching = false;
  private retry = 0;
  private notice = "";

  constructor(
    private readonly show: (text: string, detail: string) => void,
    private readonly saveDocuments: () => Promise<void>,
  ) {
    borchBoot.onStale = () => {
      if (!this.isSwitching) this.offerReload(say("This site has been updated. Reload to go on."));
    };
    if ("serviceWorker" in navigator) void this.watchWorker();
    else show(say("Not available offline"), say("Offline use needs https:// or localhost."));
  }

  save(allData: boolean): Promise<void> {
    this.hasBegun = true;
    if ("serviceWorker" in navigator) this.saving = this.saving.then(() => this.saveNow(allData));
    return this.saving;
  }

  private async saveNow(allData: boolean): Promise<void> {
    clearTimeout(this.retry);
    // Each request is work that would hold up a new build.
    while (!this.isSwitching) {
      const { active } = await navigator.serviceWorker.ready;
      const progress = await askToSave(active as ServiceWorker, allData);
      if (!progress) break;
      const { saved, total, hasApplication } = progress;
      const error = failureOf(progress);
      if (saved === total) return this.show(...readiness(progress));
      if (error) {
        if (hasApplication) this.show(...readiness(progress));
        else this.show(say("Not saved for offline use yet"), error);
        // Another try would download as much again, only to find the same.
        if (progress.isFull) return;
        break;
      }
      this.show(
        say("Saving for offline use: {percent}%", { percent: Math.floor((100 * saved) / total) }),
        "",
      );
    }
    this.retry = window.setTimeout(() => this.save(allData), RETRY_MILLISECONDS);
  }

  private async watchWorker(): Promise<void> {
    navigator.serviceWorker.addEventListener("message", ({ data }) => {
      if (data === "saved data" && this.hasBegun) void this.save(false);
    });
    const registration = await navigator.serviceWorker.ready;
    const offer = (): void => {
      if (registration.waiting && !this.isSwitching) this.offerReload(newVersion());
    };
    const follow = (): void => registration.installing?.addEventListener("statechange", offer);
    registration.addEventListener("updatefound", follow);
    follow();
    offer();
  }

  /** A click takes the notice away, so whatever keeps the page from reloading has to offer it again. */
  private async saveAndReload(): Promise<void> {
    this.isSwitching = true;
    try {
      await this.saveDocuments();
      if ((await borchBoot.switchBuild()) === "other tabs") {
        this.offerReload(`${newVersion()} ${say("Close this site's other tabs first.")}`);
      } else {
        // The switch can take seconds, in which the user may type on.
        await this.saveDocuments();
        location.reload();
      }
    } catch (error) {
      const failure = say("Your work could not be saved: {cause}", { cause: (error as Error).message });
      this.offerReload(`${newVersion()} ${failure}`);
    } finally {
      this.isSwitching = false;
    }
  }

  private offerReload(message: string): void {
    if (this.notice) Notification.dismiss(this.notice);
    const actions = [{ label: say("Save and reload"), callback: () => void this.saveAndReload() }];
    this.notice = Notification.info(message, { autoClose: false, actions });
  }
}
