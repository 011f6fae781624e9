/** What a phone needs that `style/screens.css` cannot do. */

import { ILabShell, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { MainAreaWidget } from "@jupyterlab/apputils";
import { IDocumentWidgetOpener } from "@jupyterlab/docmanager";
import type { Widget } from "@lumino/widgets";

/** Jupyter's own bound for its mobile styles, and that of ours. */
const NARROW = "(width <= 760px)";

/** Lumino reads the sizes that CSS allows only when it is told to. */
function refit(widget: Widget): void {
  if (widget instanceof MainAreaWidget) return;
  widget.fit();
  for (const child of widget.children()) refit(child);
}

/** A finger opens a file by one tap on its name. A tap elsewhere in its row selects it. */
function openByTap(): void {
  // The click itself will not do: Safari calls it a mouse's, and selecting a row can move the list from under it.
  let touched: Element | null = null;
  const note = ({ pointerType, target }: PointerEvent): void => {
    const isFinger = pointerType === "touch" && target instanceof Element && !target.matches("input");
    touched = isFinger ? target.closest(".jp-DirListing-itemName") : null;
  };
  addEventListener("pointerdown", note, true);
  addEventListener("click", (event) => {
    if (event.detail === 1) touched?.dispatchEvent(new MouseEvent("dblclick", event));
  });
  // The first tap of two has opened it already.
  addEventListener("dblclick", (event) => touched && event.isTrusted && event.stopPropagation(), true);
}

/** Lumino's menus go by the item that the pointer last moved over, and a finger comes down without moving. */
function chooseByTap(): void {
  const isOnMenu = ({ pointerType, target }: PointerEvent): boolean =>
    pointerType !== "mouse" && target instanceof Element && target.closest(".lm-Menu") !== null;
  const hover = (event: PointerEvent): void => {
    if (!isOnMenu(event)) return;
    event.target?.dispatchEvent(new PointerEvent("pointermove", event));
    // The menu is gone by then, and the click would land on what lay under it.
    event.target?.addEventListener("touchend", (end) => end.cancelable && end.preventDefault(), {
      once: true,
    });
  };
  addEventListener("pointerdown", hover, true);
  // Lifting the finger would close the submenu that it has just opened.
  addEventListener("pointerleave", (event) => isOnMenu(event) && event.stopPropagation(), true);
}

/** JupyterLite opens the file browser on what `?path=` names. `action` comes each time, before any layout. */
function whenPathOpensFileBrowser({ commands }: JupyterFrontEnd, action: () => void): void {
  if (!new URLSearchParams(location.search).has("path")) return;
  commands.commandExecuted.connect(function follow(_, { id, result }) {
    if (id === "filebrowser:activate") action();
    if (id === "docmanager:show-in-file-browser")
      void result.then(() => commands.commandExecuted.disconnect(follow));
  });
}

export const screensPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:screens",
  description: "Gives a narrow screen to the open document, and lets a finger work files and menus.",
  autoStart: true,
  optional: [ILabShell, IDocumentWidgetOpener],
  activate(app: JupyterFrontEnd, shell: ILabShell | null, opener: IDocumentWidgetOpener | null) {
    const narrow = matchMedia(NARROW);
    const showDocument = (): void => {
      if (!narrow.matches) return;
      shell?.collapseLeft();
      shell?.collapseRight();
    };
    openByTap();
    chooseByTap();
    whenPathOpensFileBrowser(app, showDocument);
    void app.restored.then(() => {
      showDocument();
      opener?.opened.connect(showDocument);
      shell?.currentChanged.connect((_, { newValue }) => newValue && showDocument());
      narrow.addEventListener("change", () => {
        showDocument();
        refit(app.shell);
      });
    });
  },
};
