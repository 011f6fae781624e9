/** What keeps a student's work safe: persistence, backups, and lessons that change under their edits. */

import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Notification } from "@jupyterlab/apputils";
import { IDocumentManager } from "@jupyterlab/docmanager";
import { IDefaultDrive } from "@jupyterlab/services";
import { pack, unpack } from "./archive";
import type { Drive } from "./drive";
import type { Store } from "./store";

const STAYS = { autoClose: false } as const;

export async function saveOpenDocuments(
  { shell }: JupyterFrontEnd,
  documents: IDocumentManager,
): Promise<void> {
  const contexts = [...shell.widgets("main")].flatMap((widget) => documents.contextForWidget(widget) ?? []);
  await Promise.all(contexts.filter(({ model }) => model.dirty).map((context) => context.save()));
}

function download(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function chooseZip(): Promise<File> {
  return new Promise((resolve) => {
    const input = Object.assign(document.createElement("input"), { type: "file", accept: ".zip" });
    input.onchange = () => input.files?.[0] && resolve(input.files[0]);
    input.click();
  });
}

async function restore(store: Store, zip: File): Promise<void> {
  try {
    Notification.success(`Restored ${await unpack(store, zip)} files from ${zip.name}.`, { autoClose: 8000 });
  } catch (error) {
    Notification.error(`${zip.name} could not be restored: ${(error as Error).message}`, STAYS);
  }
}

async function offerNewLessons(
  app: JupyterFrontEnd,
  store: Store,
  documents: IDocumentManager,
): Promise<void> {
  for (const { path, basedOn, content } of await store.stored()) {
    const shipped = store.shipped.get(path);
    if (!shipped || !content || shipped.hash === basedOn) continue;
    const take = async (): Promise<void> => {
      await saveOpenDocuments(app, documents);
      await app.serviceManager.contents.rename(path, await store.freePath(path, " (my copy)"));
      await app.commands.execute("docmanager:open", { path });
    };
    const actions = [
      { label: "Get it, keep my copy too", callback: () => void take() },
      { label: "Stay with mine", callback: () => void store.declineUpdate(path) },
    ];
    Notification.info(`There is a new version of ${path}, which you have edited.`, { ...STAYS, actions });
  }
}

/** Waits a moment, since Jupyter also deletes a file just before it overwrites it. */
function explainIfStillThere(store: Store, path: string): void {
  setTimeout(async () => {
    const entry = await store.find(path);
    if (entry && !(entry.source instanceof Blob))
      Notification.info(`${path} comes with the site, so its original stays.`, { autoClose: 8000 });
  }, 1000);
}

export const filesPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:files",
  description: "Keeps the user's files safe, and moves them in and out as a zip.",
  autoStart: true,
  requires: [IDefaultDrive, IDocumentManager],
  activate(app: JupyterFrontEnd, { store, fileChanged }: Drive, documents: IDocumentManager) {
    fileChanged.connect((_, { type, oldValue }) => {
      if (type === "delete" && oldValue?.path) explainIfStillThere(store, oldValue.path);
    });
    let refresh: number | undefined;
    store.onRefusal = (message) => Notification.error(message, STAYS);
    store.onChange = () => {
      // Asked at the first save, since some browsers put the question to the user.
      if (refresh === undefined) void navigator.storage?.persist();
      clearTimeout(refresh);
      refresh = window.setTimeout(
        () => app.commands.hasCommand("filebrowser:refresh") && app.commands.execute("filebrowser:refresh"),
        300,
      );
    };
    app.commands.addCommand("borch:download-all", {
      label: "Download All Files as a Zip",
      async execute() {
        await saveOpenDocuments(app, documents);
        download(await pack(store), `notebooks-${new Date().toISOString().slice(0, 10)}.zip`);
      },
    });
    app.commands.addCommand("borch:restore", {
      label: "Restore Files from a Zip…",
      execute: async () => restore(store, await chooseZip()),
    });
    void app.restored.then(() => offerNewLessons(app, store, documents));
  },
};
