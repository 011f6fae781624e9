/** Stores a link's notebook among the user's files, beside whatever has its name. */

import { DiskError, hasCode } from "../../store/errors";
import { isShipped, ROOT } from "../../store/schema";
import type { Files } from "../files/files";
import { toBlob } from "../files/formats";
import { MARK, type Mark, markOf, untrusted } from "./contents";
import { gzip } from "./fragment";
import type { Incoming } from "./incoming";

const LABEL = " (link)";
/** In characters, each of up to four bytes, so that a name with its label stays within 255. */
const LONGEST_STEM = 56;
/** What Windows refuses in a name, what cannot be seen, and the colon, after which Jupyter sees another drive. */
const UNFIT = /[<>:"|?*\p{C}]/gu;

/** The name without its folders and extension. */
function stemOf(name: string): string {
  const last = name.normalize().split(/[/\\]/).at(-1) ?? "";
  const fit = last.replace(/\.ipynb$/i, "").replace(UNFIT, "_");
  return [...fit.replace(/^[.\s]+/, "")].slice(0, LONGEST_STEM).join("").trim() || "notebook";
}

/** gzip ends with the CRC-32 and the length of what it holds. Plain http:// has no `crypto.subtle`. */
async function checksumOf(content: Blob): Promise<string> {
  return Array.from((await gzip(content)).slice(-8), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function earlierCopy(files: Files, stem: string, checksum: string): Promise<string | undefined> {
  for (const node of await files.store.look((tree) => tree.children(ROOT))) {
    const isNamedSo = node.name === `${stem}.ipynb` || node.name.startsWith(stem + LABEL);
    if (!isNamedSo || isShipped(node)) continue;
    const notebook = await new Response(await files.read(node)).json().catch(() => null);
    if (markOf(notebook)?.checksum === checksum) return node.name;
  }
}

/** A notebook that came before is not stored again, so its link leads back to the user's work on it. */
export async function keep(
  files: Files,
  { name, notebook }: Incoming,
): Promise<{ path: string; isNew: boolean }> {
  const [stem, content] = [stemOf(name), untrusted(notebook)];
  const checksum = await checksumOf(new Blob([JSON.stringify(content.cells)]));
  content.metadata[MARK] = { checksum } satisfies Mark;
  for (;;) {
    const wanted = `${stem}.ipynb`;
    const path = (await files.find(wanted)) ? await files.freePath(wanted, LABEL) : wanted;
    const earlier = await earlierCopy(files, stem, checksum);
    if (earlier) return { path: earlier, isNew: false };
    try {
      await files.disk.save(path, toBlob({ format: "json", content }), {
        // Another tab may have taken the name meanwhile, perhaps for this very link.
        also: async (_, taken) => (taken ? Promise.reject(new DiskError("EEXIST")) : undefined),
      });
      return { path, isNew: true };
    } catch (error) {
      if (!hasCode(error, "EEXIST")) throw error;
    }
  }
}
