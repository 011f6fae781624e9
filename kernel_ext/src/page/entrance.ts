/** What a visitor meets first: the site's icon, and the file that the address names or else the welcome notebook. */

import {
  ILabShell,
  IRouter,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from "@jupyterlab/application";
import { PageConfig } from "@jupyterlab/coreutils";
import { IDocumentManager } from "@jupyterlab/docmanager";
import { Widget } from "@lumino/widgets";

export const iconUrl = (): string => `${borchBoot.siteUrl}borch/icon.svg`;

function labLogo(): HTMLElement {
  const node = Object.assign(document.createElement("div"), { id: "jp-MainLogo" });
  node.style.cssText = `width: 30px; background: url("${iconUrl()}") 8px center / 18px no-repeat`;
  return node;
}

/** The single-notebook view has no file browser, so there the icon leads to the list of files. */
function linkToFiles(): HTMLElement {
  const node = Object.assign(document.createElement("a"), {
    id: "borch-logo",
    href: `${borchBoot.siteUrl}tree/index.html`,
    target: "_blank",
    title: PageConfig.getOption("appName"),
  });
  node.style.cssText = `width: 40px; background: url("${iconUrl()}") center / 26px no-repeat`;
  return node;
}

/** JupyterLite decodes `?path=` twice, so a `%` in a file's name has to reach it encoded twice. */
function protectPercentSigns(router: IRouter): void {
  const stock = Object.getPrototypeOf(router);
  Object.defineProperty(router, "current", {
    get(): IRouter.ILocation {
      const current: IRouter.ILocation = Reflect.get(stock, "current", router);
      const search = current.search?.replace(/[?&]path=[^&]*/g, (path) => path.replaceAll("%25", "%2525"));
      return { ...current, search };
    },
  });
}

/** After a rename, the single-document views take an address that only a Jupyter server could reload. */
function keepPathsInQuery(router: IRouter): void {
  const navigate = router.navigate.bind(router);
  router.navigate = (address, options) =>
    navigate(address.replace(/^\/(notebooks|edit)\/([^/?]+)$/, "/$1/index.html?path=$2"), options);
}

export const entrancePlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:entrance",
  description: "Shows the site's icon, and opens its first notebook when nothing else is open.",
  autoStart: true,
  requires: [IDocumentManager, IRouter],
  optional: [ILabShell],
  activate(app: JupyterFrontEnd, documents: IDocumentManager, router: IRouter, shell: ILabShell | null) {
    protectPercentSigns(router);
    keepPathsInQuery(router);
    app.shell.add(new Widget({ node: shell ? labLogo() : linkToFiles() }), "top", { rank: 0 });
    if (!shell) return;
    const path = PageConfig.getOption("borchWelcomePath");
    const asked = new URLSearchParams(location.search).has("path");
    void app.restored.then(() => {
      const open = [...shell.widgets("main")].some((widget) => documents.contextForWidget(widget));
      if (path && !asked && !open) void app.commands.execute("docmanager:open", { path });
    });
  },
};
