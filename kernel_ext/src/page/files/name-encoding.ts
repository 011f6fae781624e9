/** Windows writes the names in a zip in its own code page, and does not say which. So the user is asked. */

import { InputDialog } from "@jupyterlab/apputils";
import type { Entry } from "@zip.js/zip.js/lib/zip-core-custom.js";
import { say } from "../../say";

const CODE_PAGES = ["euc-kr", "shift_jis", "gbk", "big5", "ibm866"];
const SHOWN = 3;

/** `entries` were read in cp437, the format's default, which `TextDecoder` lacks. */
export async function askForEncoding(entries: Entry[]): Promise<string> {
  const choices = new Map<string, string>();
  const offer = (encoding: string, names: string[]): void =>
    void choices.set(`${names.slice(0, SHOWN).join(", ")} (${encoding})`, encoding);
  for (const encoding of CODE_PAGES) {
    const decoder = new TextDecoder(encoding);
    const names = entries.map(({ rawFilename }) => decoder.decode(rawFilename));
    if (!names.some((name) => name.includes("\ufffd"))) offer(encoding, names);
  }
  offer(
    "cp437",
    entries.map(({ filename }) => filename),
  );
  const { value } = await InputDialog.getItem({
    title: say("Which names read right?"),
    label: say("This zip does not say which encoding its names are in."),
    items: [...choices.keys()],
  });
  const chosen = value && choices.get(value);
  if (!chosen) throw new Error(say("no encoding was chosen for its names"));
  return chosen;
}
