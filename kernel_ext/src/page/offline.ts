/** Has the service worker save the site, and tells the user how far that is and when a new build is ready. */

import { Notification } from "@jupyterlab/apputils";
import { askServiceWorker, type OfflineProgress } from "../protocol";

export const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;

const RETRY_MILLISECONDS = 30_000;

export class Offline {
  private saving: Promise<void> = Promise.resolve();

  constructor(
    private readonly show: (text: string, detail: string) => void,
    private readonly saveDocuments: () => Promise<void>,
  ) {
    borchBoot.onStale = () =>
      this.offerReload("This site has been updated. Reload to go on.", async () => location.reload());
    if ("serviceWorker" in navigator) void this.watchForUpdates();
    else show("Not available offline", "Offline use needs https:// or localhost.");
  }

  save(withData: boolean): Promise<void> {
    if ("serviceWorker" in navigator) this.saving = this.saving.then(() => this.saveNow(withData));
    return this.saving;
  }

  private async saveNow(data: boolean): Promise<void> {
    for (;;) {
      const { active } = await navigator.serviceWorker.ready;
      const { saved, total, missingData, error } = await askServiceWorker<OfflineProgress>(
        active as ServiceWorker,
        { type: "save", data },
      );
      if (error) {
        this.show("Not saved for offline use yet", error);
        setTimeout(() => this.save(data), RETRY_MILLISECONDS);
        return;
      }
      if (saved === total) {
        const rest = `Data sets are saved when first used. File > Save All Data for Offline Use fetches the other ${megabytes(missingData)}.`;
        this.show(missingData ? "Ready offline" : "Ready offline, with all data", missingData ? rest : "");
        return;
      }
      this.show(`Saving for offline use: ${Math.floor((100 * saved) / total)}%`, "");
    }
  }

  private async watchForUpdates(): Promise<void> {
    const registration = await navigator.serviceWorker.ready;
    const offer = (): void => {
      const { waiting } = registration;
      if (waiting) this.offerReload("A new version of this site is ready.", () => this.switchTo(waiting));
    };
    const follow = (): void => registration.installing?.addEventListener("statechange", offer);
    registration.addEventListener("updatefound", follow);
    follow();
    offer();
  }

  private async switchTo(waiting: ServiceWorker): Promise<void> {
    navigator.serviceWorker.addEventListener("controllerchange", () => location.reload());
    if (await askServiceWorker<boolean>(waiting, { type: "activate" })) return;
    Notification.warning("Close this site's other tabs first, and then reload.", { autoClose: false });
  }

  private offerReload(message: string, reload: () => Promise<void>): void {
    const actions = [{ label: "Save and reload", callback: () => void this.saveDocuments().then(reload) }];
    Notification.info(message, { autoClose: false, actions });
  }
}
