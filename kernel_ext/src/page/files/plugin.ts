/** The plugins that give Jupyter the user's files, and that keep a student's work safe. */

import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Notification } from "@jupyterlab/apputils";
import { PageConfig } from "@jupyterlab/coreutils";
import { IDocumentManager } from "@jupyterlab/docmanager";
import { IFileBrowserFactory } from "@jupyterlab/filebrowser";
import {
  IDefaultDrive,
  ISettingManager,
  type ServiceManagerPlugin,
  type Setting,
} from "@jupyterlab/services";
import { IStatusBar } from "@jupyterlab/statusbar";
import { say, sayCount } from "../../say";
import { DiskError } from "../../store/errors";
import { element } from "../elements";
import { loadLanguageEarly } from "../language-packs";
import { followFiles, saveOpenDocuments } from "./documents";
import { Drive } from "./drive";
import { Files } from "./files";
import { bringBack, offerBackWhatIsDeleted, offerNewVersions } from "./lessons";
import { merge } from "./merge";
import { deleteModels } from "./models";
import { banner, STAYS, withProgress } from "./notices";
import { chooseOtherStore, offerOtherStores } from "./other-sites";
import { persistenceItem } from "./persistence";

const REFRESH_MILLISECONDS = 500;

async function openFiles(settings: Setting.IManager): Promise<Files> {
  const name = PageConfig.getOption("contentsStorageName") || new URL(borchBoot.siteUrl).pathname;
  const warn = (text: () => string): (() => void) => banner(text, loadLanguageEarly(settings));
  let stopWaiting = (): void => {};
  const onWaiting = (): void => {
    stopWaiting = warn(() =>
      say("An older version of this site is open in another tab. Save your work there and close it."),
    );
  };
  const onClosed = (): void =>
    void warn(() =>
      say("This tab can no longer reach your files. Copy any unsaved work out of it, and reload."),
    );
  try {
    return await Files.open(name, borchBoot.siteUrl, { onWaiting, onClosed });
  } catch (error) {
    warn(() =>
      say("Your files could not be opened, and are unchanged. Reload to try again. {cause}", {
        cause: String(error),
      }),
    );
    console.error(error);
    // Told of the failure, Jupyter would start on a server's drive, and look for its root until the tab froze.
    return new Promise(() => {});
  } finally {
    stopWaiting();
  }
}

export const drivePlugin: ServiceManagerPlugin<Drive> = {
  id: "borch-notebook:drive",
  description: "The user's files, in this browser's storage.",
  autoStart: true,
  provides: IDefaultDrive as never,
  requires: [ISettingManager],
  async activate(_, settings: Setting.IManager) {
    const files = await openFiles(settings);
    files.store.sweepSoon();
    // With the quota full, the user must still get in to make room.
    await files.shipped.deliver().catch(async (error) => {
      await loadLanguageEarly(settings);
      Notification.error(
        say("The site's new files were not added: {cause}", { cause: error.message }),
        STAYS,
      );
    });
    return new Drive(files);
  },
};

function download(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function chooseZip(): Promise<File> {
  return new Promise((resolve) => {
    const input = element("input", { type: "file", accept: ".zip" });
    input.onchange = () => input.files?.[0] && resolve(input.files[0]);
    input.click();
  });
}

function backUp(files: Files): Promise<void> {
  const name = `notebooks-${new Date().toISOString().slice(0, 10)}.zip`;
  const packing = say("Packing your files");
  const failure = (cause: string): string => say("No backup was made: {cause}", { cause });
  return withProgress(packing, failure, async (progress) => {
    const { pack } = await import("./backup");
    const { zip, unreached } = await pack(files, (share) => progress(packing, share));
    download(zip, name);
    const done = say("Your files are in {name}.", { name });
    const lack = sayCount(
      unreached,
      "The site is out of reach, so 1 file that came with it unchanged could not be added.",
      "The site is out of reach, so {count} files that came with it unchanged could not be added.",
    );
    return unreached > 0 ? `${done} ${lack}` : done;
  });
}

function restore(files: Files, zip: File): Promise<void> {
  const { name } = zip;
  const checking = say("Checking {name}", { name });
  const restoring = say("Restoring {name}", { name });
  const failure = (cause: string): string => say("{name} could not be restored: {cause}", { name, cause });
  return withProgress(checking, failure, async (progress) => {
    const { unpack } = await import("./backup");
    const collection = await unpack(zip, (share) => progress(checking, share));
    const { added, remarks } = await merge(files, collection, (share) => progress(restoring, share));
    const restored = sayCount(added, "Restored 1 file from {name}.", "Restored {count} files from {name}.", {
      name,
    });
    return [restored, ...remarks].join(" ");
  });
}

/** The file browser shows every client's changes, and one notice tells of the latest that did not fit. */
function showChanges(browsers: IFileBrowserFactory | null, { store }: Files): void {
  let [timer, pause, refusal] = [0, REFRESH_MILLISECONDS, ""];
  const refresh = async (): Promise<void> => {
    timer = 0;
    const began = performance.now();
    // Not through Jupyter's command, since any command closes the command palette.
    await browsers?.tracker.currentWidget?.model.refresh();
    // Listing a large folder holds up the kernel that is writing to it, so it gets a small share of the time.
    pause = Math.max(REFRESH_MILLISECONDS, 10 * (performance.now() - began));
  };
  store.listen(({ news }) => {
    for (const item of news.filter((item) => item.type === "refused")) {
      if (refusal) Notification.dismiss(refusal);
      const cause = new DiskError("ENOSPC").message;
      refusal = Notification.error(say("{path} was not saved: {cause}", { path: item.path, cause }), STAYS);
    }
    if (timer === 0) timer = window.setTimeout(refresh, pause);
  });
}

export const filesPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:files",
  description: "Keeps the user's files safe, and moves them in and out.",
  autoStart: true,
  requires: [IDefaultDrive, IDocumentManager],
  optional: [IStatusBar, IFileBrowserFactory],
  activate(
    app: JupyterFrontEnd,
    drive: Drive,
    documents: IDocumentManager,
    statusBar: IStatusBar | null,
    browsers: IFileBrowserFactory | null,
  ) {
    const { files } = drive;
    const saveDocuments = (): Promise<void> => saveOpenDocuments(app, documents);
    // A save that fails, as on a full quota, is the very time for a backup of the rest.
    const saveAndBackUp = (): Promise<void> =>
      saveDocuments()
        .catch(() => {})
        .then(() => backUp(files));
    const commands: Record<string, [label: string, execute: () => Promise<void>]> = {
      "download-all": [say("Download All Files as a Zip"), saveAndBackUp],
      restore: [say("Restore Files from a Zip…"), async () => restore(files, await chooseZip())],
      "bring-back": [say("Bring Back the Site's Files"), () => bringBack(files)],
      "bring-over": [say("Bring Files from Another Address…"), () => chooseOtherStore(files)],
      "delete-models": [say("Delete Downloaded Models…"), () => deleteModels(files)],
    };
    for (const [name, [label, execute]] of Object.entries(commands))
      app.commands.addCommand(`borch:${name}`, { label, execute });

    const item = persistenceItem(files.store, saveAndBackUp);
    if (statusBar) statusBar.registerStatusItem(item.id, { item, align: "left", rank: 101, priority: 1 });
    else app.shell.add(item, "menu", { rank: 10_002 });
    showChanges(browsers, files);
    followFiles(app, documents, drive);
    offerBackWhatIsDeleted(drive);
    void app.restored.then(() => {
      // With no service worker, the host may be gone by the time that a backup is wanted.
      if (!navigator.serviceWorker) void import("./backup");
      offerNewVersions(files, saveDocuments);
      return offerOtherStores(files);
    });
  },
};
