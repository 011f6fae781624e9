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
  let isTouch = false;
  // Safari calls every click a mouse's.
  addEventListener("pointerdown", ({ pointerType }) => (isTouch = pointerType === "touch"), true);
  const isOnName = ({ target }: Event): boolean =>
    isTouch && target instanceof Element && target.closest(".jp-DirListing-itemName") !== null;
  addEventListener("click", (event) => {
    if (isOnName(event) && event.detail === 1) event.target?.dispatchEvent(new MouseEvent("dblclick", event));
  });
  // The first tap of two has opened it already.
  addEventListener(
    "dblclick",
    (event) => event.isTrusted && isOnName(event) && event.stopPropagation(),
    true,
  );
}

export const screensPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:screens",
  description: "Gives a narrow screen to the open document, and opens files by a tap.",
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
