/** All of a student's files as one zip, and back. */

import {
  BlobReader,
  BlobWriter,
  configure,
  type Entry,
  type FileEntry,
  TextReader,
  TextWriter,
  WARNING_MISMATCHED_LOCAL_FILE_HEADER_FILENAME,
  ZipReader,
  ZipWriter,
} from "@zip.js/zip.js/lib/zip-core-custom.js";
import { say } from "../../say";
import { isShipped } from "../../store/schema";
import type { Files } from "./files";
import { type Collection, type Incoming, removedFrom } from "./merge";
import { askForEncoding } from "./name-encoding";

configure({ useWebWorkers: false });

const MOST = { bytes: 16 * 2 ** 30, files: 200_000 };
const CLUTTER = /(^|\/)(__MACOSX|\.DS_Store|Thumbs\.db)(\/|$)/;
/** No zip program writes such a Windows path, but code from Windows makes a file of that very name here. */
const BEYOND_THE_FOLDER = /^(\w:)?\\|(^|[/\\])\.\.([/\\]|$)/;
const RECORD = ".borch-backup.json";

/** How the backup's files stand to the site's. It is a released format. Backups of the first release have none. */
interface BackupRecord {
  /** A path of the site's, and the hash of the version that the student had been given. */
  delivered: [string, string][];
  /** A path that was as the site shipped it, and its CRC-32, since a zip may have been edited since. */
  untouched: [string, number][];
  /** Paths of the site's that the student had removed or moved away. */
  removed: string[];
}

/** Stored without compression: checkpoints and photos do not shrink, and the page would stall. */
export async function pack(
  files: Files,
  progress: (share: number) => void,
): Promise<{ zip: Blob; unreached: number }> {
  const [nodes, delivered] = await files.store.look((tree) =>
    Promise.all([tree.walk(), tree.state("delivered")]),
  );
  const zip = new ZipWriter(new BlobWriter("application/zip"), { level: 0 });
  const record: BackupRecord = {
    delivered: [...delivered],
    untouched: [],
    removed: removedFrom(nodes, delivered),
  };
  let unreached = 0;
  for (const [done, [path, node]] of nodes.entries()) {
    progress(done / nodes.length);
    const options = { directory: node.isFolder, lastModDate: new Date(node.modified) };
    // A running notebook may have removed or replaced it since the list was made.
    const now = node.isFolder || path === RECORD ? undefined : await files.find(path);
    if (node.isFolder) await zip.add(`${path}/`, undefined, options);
    if (!now || now.isFolder) continue;
    // The user's own files must not depend on the site being in reach.
    const read = await files.disk.snapshot(now.id).catch((error) => {
      if (!isShipped(now)) throw error;
      unreached++;
    });
    if (!read) continue;
    const { crc32 = 0 } = await zip.add(path, new BlobReader(read.blob), options);
    if (isShipped(read.node)) record.untouched.push([path, crc32]);
  }
  await zip.add(RECORD, new TextReader(JSON.stringify(record)));
  return { zip: await zip.close(), unreached };
}

function pathOf({ filename }: Entry, splitsAtBackslashes: boolean): string {
  if (filename.split("/").includes(".."))
    throw new Error(say("the path {path} leads out of the folder", { path: filename }));
  const names = filename.split(splitsAtBackslashes && !BEYOND_THE_FOLDER.test(filename) ? /[/\\]/ : "/");
  return names.filter((name) => name && name !== ".").join("/");
}

/** Nothing is inflated here, so a zip past the limits is refused at once. */
async function entriesOf(zip: Blob, filenameEncoding?: string): Promise<Entry[]> {
  const reader = new ZipReader(new BlobReader(zip), {
    filenameEncoding,
    filenameValidation: "tolerant",
    checkCrc32: true,
    // The first release's backups have other flags in a member's header than in the directory.
    checkLocalDirectory: false,
    checkLocalFilename: true,
  });
  const entries: Entry[] = [];
  let bytes = 0;
  for await (const entry of reader.getEntriesGenerator()) {
    bytes += entry.uncompressedSize;
    if (entries.push(entry) > MOST.files || bytes > MOST.bytes)
      throw new Error(
        say("it holds more than 16 GiB or {count} files", { count: MOST.files.toLocaleString("en") }),
      );
  }
  return entries;
}

async function membersOf(zip: Blob): Promise<[string, Entry][]> {
  let entries = await entriesOf(zip);
  // zip.js takes names for UTF-8 if they are marked so, or read as such.
  const legacy = entries.filter(
    ({ filenameUTF8, rawFilename }) => !filenameUTF8 && rawFilename.some((byte) => byte > 127),
  );
  if (legacy.length > 0) entries = await entriesOf(zip, await askForEncoding(legacy));
  // Some of Windows' programs write backslashes for slashes. In a backup, one is part of a name.
  const isFromWindows = !entries.some(
    ({ filename: name }) => name === RECORD || (name.includes("/") && !CLUTTER.test(name)),
  );
  return entries
    .map((entry): [string, Entry] => [pathOf(entry, isFromWindows), entry])
    .filter(([path]) => path && !CLUTTER.test(path));
}

const isFile = (entry: Entry): entry is FileEntry =>
  !entry.directory && !(entry.filename.endsWith("\\") && entry.uncompressedSize === 0);

async function readRecord(
  entry: FileEntry,
): Promise<{ delivered: Map<string, string>; untouched: Map<string, number>; removed: string[] }> {
  try {
    const { delivered, untouched, removed }: BackupRecord = JSON.parse(await entry.getData(new TextWriter()));
    return {
      delivered: new Map([...delivered]),
      untouched: new Map([...untouched]),
      removed: removed.map(String),
    };
  } catch {
    throw new Error(
      say("its {name} cannot be read. Take that out of the zip, and try again", { name: RECORD }),
    );
  }
}

async function check(path: string, entry: FileEntry): Promise<void> {
  await entry.getData(new WritableStream()).catch((error) => {
    throw new Error(
      say("{path} in it is damaged, or packed in a way that cannot be read ({cause})", {
        path,
        cause: error.message,
      }),
    );
  });
  if (entry.warnings?.some(({ reason }) => reason === WARNING_MISMATCHED_LOCAL_FILE_HEADER_FILENAME))
    throw new Error(say("the name of {path} in it is damaged", { path }));
}

/** Reads the whole zip first, so that a damaged one changes nothing. */
export async function unpack(zip: Blob, progress: (share: number) => void): Promise<Collection> {
  const members = await membersOf(zip);
  for (const [done, [path, entry]] of members.entries()) {
    progress(done / members.length);
    if (entry.encrypted) throw new Error(say("it is protected by a password"));
    if (isFile(entry)) await check(path, entry);
  }
  const [, recorded] = members.find(([path]) => path === RECORD) ?? [];
  const record = recorded && isFile(recorded) ? await readRecord(recorded) : undefined;
  const entries = members
    .filter(([path]) => path !== RECORD)
    .map(([path, entry]): Incoming => {
      if (!isFile(entry)) return { path };
      const isUntouched = record !== undefined && record.untouched.get(path) === (entry.crc32 ?? 0);
      return { path, isUntouched, read: () => entry.getData(new BlobWriter()) };
    });
  return { entries, delivered: record?.delivered, removed: record?.removed };
}
