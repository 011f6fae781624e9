/** Help > Licenses. Jupyter's own knows only of its npm packages, so this opens the page that the builder wrote. */

import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { ITranslator } from "@jupyterlab/translation";
import { pageLanguage, say } from "../say";

const command = "borch:licenses";

export const licensesPlugin: JupyterFrontEndPlugin<void> = {
  id: "borch-notebook:licenses",
  description: "Opens the licenses of all that the site ships.",
  autoStart: true,
  requires: [ITranslator],
  optional: [ICommandPalette],
  activate(app: JupyterFrontEnd, translator: ITranslator, palette: ICommandPalette | null) {
    app.commands.addCommand(command, {
      label: () => say("Licenses"),
      execute: () => void window.open(`${borchBoot.siteUrl}borch/licenses.html#${pageLanguage()}`),
    });
    palette?.addItem({ command, category: translator.load("jupyterlab").__("Help") });
  },
};
