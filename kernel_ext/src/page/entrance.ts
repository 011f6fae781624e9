/** What a visitor meets first: the site's icon, the tab's title, and the file that the address names or else the welcome notebook. */

import {
  ILabShell,
  IRouter,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from "@jupyterlab/application";
import { PageConfig } from "@jupyterlab/coreutils";
import { IDocumentManager } from "@jupyterlab/docmanager";
import { Widget } from "@lumino/widgets";
import { linksIn } from "../link-address";
import { pageLanguage } from "../say";
import { element } from "./elements";
import { openDocuments } from "./files/documents";

export const iconUrl = (): string => `${borchBoot.siteUrl}borch/icon.svg`;

/** An image obeys the page's referrer policy. A CSS `url()` can send the page's address, with the file's name. */
const icon = (width: number): HTMLElement => element("img", { src: iconUrl(), alt: "", width });

const labLogo = (): HTMLElement => element("div", { id: "jp-MainLogo" }, icon(18));

/** The single-notebook view has no file browser, so there the icon leads to the list of files. */
function linkToFiles(): HTMLElement {
  const [href, title] = [`${borchBoot.siteUrl}tree/index.html`, PageConfig.getOption("appName")];
  return element("a", { id: "borch-logo", href, target: "_blank", title }, icon(26));
}

/** Outside the Lab, a plugin of the Lab's writes over the tab's title whenever any state is saved. */
function keepTitle({ shell }: JupyterFrontEnd): void {
  const entitle = (): void => {
    const name = shell.currentWidget?.title.label.replace(/\.ipynb$/, "");
    document.title = [name, PageConfig.getOption("appName")].filter(Boolean).join(" - ");
    // This change is not one to answer.
    observer.takeRecords();
  };
  const observer = new MutationObserver(entitle);
  observer.observe(document.querySelector("title") as Node, { childList: true });
  const follow = (): void => {
    shell.currentWidget?.title.changed.connect(entitle);
    entitle();
  };
  shell.currentChanged?.connect(follow);
  follow();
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

/** Loading a theme hides the Lab for a frame. A document that opens then gets no focus, so the menus would act on nothing. */
function focusWhenShown(shell: ILabShell): void {
  new MutationObserver(() => {
    if (shell.currentWidget) return;
    const shown = [...shell.widgets("main")].find((widget) => widget.isVisible);
    if (shown) shell.activateById(shown.id);
  }).observe(shell.node, { attributeFilter: ["class"] });
}

/** Opens the welcome notebook in the page's language, unless the user has gone on to other files. */
async function welcome({ commands }: JupyterFrontEnd, open: string[]): Promise<void> {
  const original = PageConfig.getOption("borchWelcomePath");
  const translations: Record<string, string> = JSON.parse(PageConfig.getOption("borchWelcomeTranslations"));
  const path = translations[new Intl.Locale(pageLanguage()).language] ?? original;
  // One of these is still open after a change of language.
  const others = [original, ...Object.values(translations)].filter((other) => other !== path);
  if (!path || !open.every((other) => others.includes(other))) return;
  if (path !== original || open.length > 0)
    await commands.execute("filebrowser:go-to-path", { path, dontShowBrowser: true });
  await commands.execute("docmanager:open", { path });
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
    if (!shell) return keepTitle(app);
    focusWhenShown(shell);
    const asked = new URLSearchParams(location.search).has("path") || linksIn(location).length > 0;
    void app.restored.then(() => {
      const open = openDocuments(app, documents).map(({ path }) => path);
      if (!asked) void welcome(app, open);
    });
  },
};
