import { isUnder } from "../../store/paths";
import type { Store } from "../../store/store";

/** JupyterLite restarts a kernel in the folder where it first started, which may have been renamed since. */
export function followKernelFolders(store: Store): (kernelId: string, first: string) => string {
  const folders = new Map<string, string>();
  store.listen(({ news }) => {
    for (const { from, to } of news.filter((item) => item.type === "moved"))
      for (const [id, folder] of folders)
        if (isUnder(folder, from)) folders.set(id, to + folder.slice(from.length));
  });
  return (id, first) => {
    if (!folders.has(id)) folders.set(id, first);
    return folders.get(id) as string;
  };
}
