/** The application provides this package, and this is all that we use of it. */
declare module "@jupyterlab/filebrowser" {
  import type { Token } from "@lumino/coreutils";

  interface FileBrowser {
    model: { refresh(): Promise<void> };
    selectedItems(): Iterable<{ path: string }>;
  }
  export interface IFileBrowserFactory {
    tracker: { currentWidget: FileBrowser | null };
  }
  export const IFileBrowserFactory: Token<IFileBrowserFactory>;
}
