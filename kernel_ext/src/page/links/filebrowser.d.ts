/** The application provides this package, and this is all that we use of it. */
declare module "@jupyterlab/filebrowser" {
  import type { Token } from "@lumino/coreutils";

  export interface IFileBrowserFactory {
    tracker: { currentWidget: { selectedItems(): Iterable<{ path: string }> } | null };
  }
  export const IFileBrowserFactory: Token<IFileBrowserFactory>;
}
