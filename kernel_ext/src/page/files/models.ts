/** Shows what the browser keeps of Hugging Face's models, and frees it. */

import { Dialog, InputDialog, Notification, showDialog } from "@jupyterlab/apputils";
import { say } from "../../say";
import { HUB_CACHE, type Node } from "../../store/schema";
import type { Tree } from "../../store/tree";
import type { Files } from "./files";
import { PASSES } from "./notices";

/** Each repository's folder, by its name and size. */
async function keptIn(tree: Tree): Promise<Map<string, Node>> {
  const hub = await tree.at({ parent: HUB_CACHE, name: "hub" });
  const kept = new Map<string, Node>();
  for (const folder of hub ? await tree.children(hub.id) : []) {
    const [, ...name] = folder.name.split("--");
    const bytes = (await tree.walk(folder.id)).reduce((sum, [, { size }]) => sum + size, 0);
    if (name.length > 0) kept.set(`${name.join("/")} (${(bytes / 1e6).toFixed(1)} MB)`, folder);
  }
  return kept;
}

export async function deleteModels({ store, disk }: Files): Promise<void> {
  const title = say("Delete Downloaded Models");
  const kept = await store.look(keptIn);
  if (kept.size === 0) {
    const body = say("This browser keeps no models from Hugging Face for this site.");
    return void (await showDialog({ title, body, buttons: [Dialog.okButton()] }));
  }
  const label = say("A model is fetched again when code next asks for it. Your own files stay.");
  const { value } = await InputDialog.getItem({
    title,
    label,
    items: [...kept.keys()],
    okLabel: say("Delete"),
  });
  const folder = value && kept.get(value);
  if (!folder) return;
  await disk.remove(folder, async (tree) => {
    const current = await tree.at(folder);
    if (current) await tree.discard(current);
  });
  Notification.success(say("Deleted {model}.", { model: value }), PASSES);
}
