/** All of a student's files as one zip, and back. */

import { unzipSync, Zip, ZipPassThrough } from "fflate";
import type { Store } from "./store";

const MOST_BYTES = 2 * 2 ** 30;
const MOST_FILES = 20_000;
const CLUTTER = /(^|\/)(__MACOSX|\.DS_Store|Thumbs\.db)(\/|$)/;

const bytesOf = async (blob: Blob): Promise<Uint8Array> => new Uint8Array(await blob.arrayBuffer());

/** Stored without compression: checkpoints and photos do not shrink, and the page would stall. */
export async function pack(store: Store): Promise<Blob> {
  const parts: Blob[] = [];
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    parts.push(new Blob([chunk as Uint8Array<ArrayBuffer>]));
  });
  for (const entry of await store.list()) {
    const member = new ZipPassThrough(entry.source === null ? `${entry.path}/` : entry.path);
    zip.add(member);
    member.push(await bytesOf(await store.read(entry)), true);
  }
  zip.end();
  return new Blob(parts, { type: "application/zip" });
}

function members(bytes: Uint8Array): Record<string, Uint8Array> {
  let [size, count] = [0, 0];
  // The first pass inflates nothing, so a zip past the limits is refused at once.
  unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (name.split(/[/\\]/).includes("..") || /^([/\\]|\w:)/.test(name))
        throw new Error(`the path ${name} leads out of the folder`);
      size += originalSize;
      count++;
      return false;
    },
  });
  if (size > MOST_BYTES || count > MOST_FILES)
    throw new Error(`it holds more than 2 GiB or ${MOST_FILES} files`);
  return unzipSync(bytes, { filter: ({ name }) => !CLUTTER.test(name) });
}

/** Nothing is overwritten: where the user has another file of that name, both are kept. Returns the count. */
export async function unpack(store: Store, zip: Blob): Promise<number> {
  if (zip.size > MOST_BYTES) throw new Error("it is larger than 2 GiB");
  const own = new Set((await store.stored()).map(({ path }) => path));
  const present = new Map((await store.list()).map((entry) => [entry.path, entry]));
  let restored = 0;
  for (const [name, bytes] of Object.entries(members(await bytesOf(zip)))) {
    const path = name.replaceAll("\\", "/").replace(/^\.\/|\/$/g, "");
    const old = present.get(path);
    if (/[/\\]$/.test(name)) {
      if (path && !old) await store.write(path, null);
    } else if (
      old?.size !== bytes.length ||
      indexedDB.cmp(await bytesOf(await store.read(old)), bytes) !== 0
    ) {
      const target = own.has(path) || old?.source === null ? await store.freePath(path, " (restored)") : path;
      await store.write(target, new Blob([bytes as Uint8Array<ArrayBuffer>]));
      restored++;
    }
  }
  return restored;
}
