/**
 * JupyterLite's REPL app as one cell, for a teacher's own page. The stock plugin would run the address's code at once,
 * with the user's files in reach. Here it waits for Run, whatever the address says.
 */

import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { type ISessionContext, IThemeManager, type MainAreaWidget, Notification } from "@jupyterlab/apputils";
import {
  type Contents,
  IDefaultDrive,
  Drive as ServerDrive,
  type ServiceManagerPlugin,
} from "@jupyterlab/services";
import { ITranslator } from "@jupyterlab/translation";
import { codeIcon, refreshIcon, runIcon, stopIcon, Toolbar, ToolbarButton } from "@jupyterlab/ui-components";
import { Panel, Widget } from "@lumino/widgets";
import { say } from "../../say";
import { element } from "../elements";
import { Drive } from "../files/drive";
import { PASSES } from "../files/notices";
import { drivePlugin } from "../files/plugin";
import { KERNEL_SPEC } from "../language";
import { copyOrShow } from "./clipboard";

/** What is used of Jupyter's class. */
interface ConsolePanel extends MainAreaWidget {
  sessionContext: ISessionContext;
  console: {
    promptCell: { model: { sharedModel: { getSource(): string; setSource(code: string): void } } };
    setConfig(config: Record<string, string | boolean>): void;
    execute(force: true): Promise<void>;
  };
}

const POSITIONS = ["top", "bottom", "left", "right"];

/** The end of the toolbar, since this app has no status bar. */
export const statusCorner = new Panel();

/** As JupyterLite reads them: the fragment's, if it has any, and otherwise the query's. */
function parameters(): URLSearchParams {
  return new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : location.search);
}

/** JupyterLite's options, with the defaults that make a console behave as a cell. */
function configOf(given: URLSearchParams): Record<string, string | boolean> {
  const position = given.get("promptCellPosition") ?? "";
  return {
    promptCellPosition: POSITIONS.includes(position) ? position : "top",
    clearCellsOnExecute: given.get("clearCellsOnExecute") !== "0",
    clearCodeContentOnExecute: given.get("clearCodeContentOnExecute") === "1",
    hideCodeInput: given.get("hideCodeInput") !== "0",
  };
}

async function copyEmbedCode(code: string): Promise<void> {
  const frame = element("iframe");
  const attributes = {
    src: `${borchBoot.siteUrl}repl/index.html#${new URLSearchParams({ code })}`,
    title: say("A Python cell that you can run"),
    width: "100%",
    height: String(240 + 18 * code.split("\n").length),
    loading: "lazy",
  };
  for (const [name, value] of Object.entries(attributes)) frame.setAttribute(name, value);
  if ((await copyOrShow(say("Copy Embed Code"), frame.outerHTML)) === "copied")
    Notification.success(say("Copied. Paste it into your page's HTML."), PASSES);
}

function statusItem(sessionContext: ISessionContext, hasFiles: boolean): Widget {
  const node = element("span", { id: "borch-cell-status", role: "status" });
  const show = (): void => {
    const atRest = hasFiles ? "" : say("No files");
    node.textContent = sessionContext.kernelDisplayStatus === "busy" ? say("Running…") : atRest;
  };
  if (!hasFiles)
    node.title = say(
      "This browser gives an embedded page no storage. The cell cannot read the site's files, and what it writes is not kept.",
    );
  sessionContext.statusChanged.connect(show);
  show();
  return new Widget({ node });
}

function toolbarOf(
  app: JupyterFrontEnd,
  { console: cell, sessionContext }: ConsolePanel,
  hasFiles: boolean,
): Toolbar {
  const toolbar = new Toolbar();
  const add = (label: string, icon: typeof runIcon, onClick: () => unknown): void =>
    void toolbar.addItem(label, new ToolbarButton({ label, tooltip: label, icon, onClick }));
  add(say("Run"), runIcon, () => cell.execute(true));
  add(say("Stop"), stopIcon, () => app.commands.execute("console:interrupt-kernel"));
  add(say("Restart"), refreshIcon, () => app.commands.execute("console:restart-kernel"));
  // For the teacher, who opens the app by itself.
  if (window.top === window)
    add(say("Copy Embed Code"), codeIcon, () => copyEmbedCode(cell.promptCell.model.sharedModel.getSource()));
  toolbar.addItem("spacer", Toolbar.createSpacerItem());
  toolbar.addItem("status", statusItem(sessionContext, hasFiles));
  toolbar.addItem("corner", statusCorner);
  return toolbar;
}

async function showCell(app: JupyterFrontEnd, given: URLSearchParams, hasFiles: boolean): Promise<void> {
  // The console takes the keyboard as it is laid out, which a frame must leave to the page around it.
  document.body.inert = window.top !== window;
  await app.started;
  const panel: ConsolePanel = await app.commands.execute("console:create", {
    kernelPreference: { name: KERNEL_SPEC.name },
  });
  panel.toolbar.hide();
  panel.console.promptCell.model.sharedModel.setSource(given.getAll("code").join("\n"));
  await panel.sessionContext.ready;
  panel.console.setConfig(configOf(given));
  panel.contentHeader.addWidget(toolbarOf(app, panel, hasFiles));
  document.body.inert = false;
}

const cellPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:runnable-cell",
  description: "Shows the address's code as a cell that waits to be run.",
  autoStart: true,
  requires: [ITranslator, IThemeManager, IDefaultDrive],
  activate(app: JupyterFrontEnd, _: ITranslator, themes: IThemeManager, drive: Contents.IDrive) {
    const given = parameters();
    const theme = given.get("theme");
    if (theme) void themes.setTheme(theme);
    void showCell(app, given, drive instanceof Drive);
    // Another cell's address may differ only in its fragment.
    addEventListener("hashchange", () => location.hash.includes("code=") && location.reload());
  },
};

/** Where third-party cookies are blocked, a browser may refuse a frame all storage. The cell then does without files. */
const optionalDrivePlugin: ServiceManagerPlugin<Contents.IDrive> = {
  ...drivePlugin,
  async activate(app) {
    const hasStorage = await Promise.try(() => indexedDB.databases()).then(Boolean, () => false);
    // `no-server.ts` answers this drive that there is no such file.
    return hasStorage ? drivePlugin.activate(app) : new ServerDrive();
  },
};

export const runnableCellPlugins = [optionalDrivePlugin, cellPlugin];
