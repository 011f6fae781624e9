/** What the user is asked and told about the site's own files. */

import { Notification } from "@jupyterlab/apputils";
import { say, sayCount } from "../../say";
import type { Drive } from "./drive";
import type { Files } from "./files";
import { action, PASSES, STAYS } from "./notices";

/** More new versions than this share one notice. */
const MOST_NOTICES = 3;

function newsOf({ path, isCertain }: { path: string; isCertain: boolean }, others: number): string {
  if (others > 0)
    return isCertain
      ? say("There is a new version of {path} and {others} other files, which you have edited.", {
          path,
          others,
        })
      : say("There may be a new version of {path} and {others} other files, which you have edited.", {
          path,
          others,
        });
  return isCertain
    ? say("There is a new version of {path}, which you have edited.", { path })
    : say("There may be a new version of {path}, which you have edited.", { path });
}

/** Keeps a notice up for each new version that an edit is in the way of, until any tab has answered it. */
export function offerNewVersions({ store, shipped }: Files, saveDocuments: () => Promise<void>): void {
  const shown = new Map<string, string>();
  const update = async (): Promise<void> => {
    const waiting = await shipped.waiting();
    const groups = waiting.length > MOST_NOTICES ? [waiting] : waiting.map((one) => [one]);
    const offers = new Map(
      groups.map((group) => [newsOf(group[0], group.length - 1), group.map(({ path }) => path)]),
    );
    for (const [message, id] of shown) {
      if (offers.has(message) && Notification.manager.has(id)) continue;
      Notification.dismiss(id);
      shown.delete(message);
    }
    for (const [message, paths] of offers) {
      const actions = [
        action(say("Get it, keep my copy too"), () => saveDocuments().then(() => shipped.take(paths))),
        action(say("Stay with mine"), () => shipped.decline(paths)),
      ];
      if (!shown.has(message)) shown.set(message, Notification.info(message, { ...STAYS, actions }));
    }
  };
  store.listen(({ news }) => news.some(({ type }) => type === "delivered") && void update());
  void update();
}

export async function bringBack({ shipped }: Files, path?: string): Promise<void> {
  const count = await shipped.bringBack(shipped.under(path));
  const outcome =
    count > 0
      ? sayCount(count, "Brought back 1 file.", "Brought back {count} files.")
      : say("None of the site's files is missing. To get one back as it came, rename your copy first.");
  Notification.info(outcome, PASSES);
}

/** Waits a moment, since Jupyter also deletes a file just before it overwrites it. */
export function offerBackWhatIsDeleted({ files, fileChanged }: Drive): void {
  let [latest, timer] = ["", 0];
  fileChanged.connect((_, { type, oldValue }) => {
    const path = oldValue?.path;
    if (type !== "delete" || !path || files.shipped.under(path).length === 0) return;
    clearTimeout(timer);
    timer = window.setTimeout(async () => {
      if (await files.find(path)) return;
      if (latest) Notification.dismiss(latest);
      const actions = [action(say("Bring back the original"), () => bringBack(files, path))];
      latest = Notification.info(say("{path} came with the site.", { path }), { autoClose: 15_000, actions });
    }, 1000);
  });
}
