/** The JupyterLite plugins. */

import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Notification } from "@jupyterlab/apputils";
import { IDocumentManager } from "@jupyterlab/docmanager";
import { IDefaultDrive } from "@jupyterlab/services";
import { IStatusBar } from "@jupyterlab/statusbar";
import { IKernelClient, IKernelSpecs } from "@jupyterlite/services";
import { say } from "../say";
import { embeddedFilesPlugin } from "./embedded-files";
import { entrancePlugin, iconUrl } from "./entrance";
import { saveOpenDocuments } from "./files/documents";
import type { Drive } from "./files/drive";
import { followKernelFolders } from "./files/kernel-folders";
import { drivePlugin, filesPlugin } from "./files/plugin";
import { BorchKernel, type Ending, type KernelOptions } from "./kernel";
import { KERNEL_SPEC } from "./language";
import { languagePlugins } from "./language-packs";
import { licensesPlugin } from "./licenses";
import { linksPlugin } from "./links/plugin";
import { runnableCellPlugins, statusCorner } from "./links/runnable-cell";
import { Offline } from "./offline";
import { screensPlugin } from "./screens";
import { removeInputBoxes, replaceKernel } from "./sessions";
import { StatusItem } from "./status";

/** Saving the site waits for the first kernel, or for this long where none starts, and then a little more. */
const QUIET = { withoutKernel: 20_000, afterKernel: 3000 };
const IS_RUNNABLE_CELL = document.body.dataset.notebook === "repl";

function activateKernel(
  app: JupyterFrontEnd,
  specs: IKernelSpecs,
  client: IKernelClient,
  { files }: Partial<Drive>,
  documents: IDocumentManager,
  statusBar: IStatusBar | null,
): void {
  const kernels = new Map<string, BorchKernel>();
  const item = new StatusItem();
  // With no priority, Jupyter hides an item on a phone.
  if (statusBar) statusBar.registerStatusItem(item.id, { item, align: "left", rank: 100, priority: 1 });
  else if (IS_RUNNABLE_CELL) statusCorner.addWidget(item);
  else app.shell.add(item, "menu", { rank: 10_001 });
  const showKernels = (): void =>
    item.showKernels([...kernels.values()].flatMap(({ status }) => status ?? []));

  const offline = new Offline(item.showOffline.bind(item), () => saveOpenDocuments(app, documents));
  void app.restored.then(borchBoot.onLoaded);
  app.commands.addCommand("borch:save-data", {
    label: say("Save All Data for Offline Use"),
    execute: () => offline.save(true),
  });
  app.commands.addCommand("borch:why-slow", {
    label: say("Why Is It Slow?"),
    execute: () => item.openPanel(),
  });
  let saveTimer = 0;
  const saveIn = (milliseconds: number): void => {
    clearTimeout(saveTimer);
    // Whoever only reads a page with a cell in it is not sent the whole site.
    if (!IS_RUNNABLE_CELL) saveTimer = window.setTimeout(() => offline.save(false), milliseconds);
  };
  saveIn(QUIET.withoutKernel);

  const folderOf = files && followKernelFolders(files.store);
  const resources = { "logo-32x32": iconUrl(), "logo-64x64": iconUrl() };
  specs.register({
    spec: { ...KERNEL_SPEC, argv: [], resources },
    async create(options) {
      const listeners = {
        onFailure: (message: string) => Notification.error(message, { autoClose: false }),
        onEnd(ending: Ending): void {
          if (!ending.wasAsked) item.showDeath(ending.message);
          void replaceKernel(app, kernel, ending);
        },
        removeInputBoxes: (): void => removeInputBoxes(app, kernel),
      };
      item.showDeath(null);
      const kernel = new BorchKernel({
        ...options,
        ...listeners,
        location: folderOf?.(options.id, options.location) ?? options.location,
        drive: files?.address,
      } as unknown as KernelOptions);
      kernels.set(kernel.id, kernel);
      clearTimeout(saveTimer);
      kernel.ready.finally(() => saveIn(QUIET.afterKernel)).catch(() => {});
      kernel.statusChanged.connect((_, status) => {
        item.noteActivity(status);
        showKernels();
      });
      kernel.disposed.connect(() => {
        kernels.delete(kernel.id);
        showKernels();
      });
      return kernel;
    },
  });

  // The stock client only cancels the cells that are queued; the running one has to be told as well.
  const cancelQueued = client.interrupt.bind(client);
  client.interrupt = async (id) => {
    await Promise.all([cancelQueued(id), kernels.get(id)?.interrupt()]);
  };
}

const kernelPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:kernel",
  description: "The Python kernel, with its status and the site's offline copy.",
  autoStart: true,
  requires: [IKernelSpecs, IKernelClient, IDefaultDrive, IDocumentManager],
  optional: [IStatusBar],
  activate: activateKernel,
};

export default [
  ...languagePlugins,
  kernelPlugin,
  ...(IS_RUNNABLE_CELL ? runnableCellPlugins : [drivePlugin, filesPlugin, entrancePlugin, linksPlugin]),
  screensPlugin,
  embeddedFilesPlugin,
  licensesPlugin,
];
