/** The one store that every tab and kernel opens: its transactions, its announcements, and its tidying. */

import { openDB } from "idb";
import { DiskError, hasCode } from "./errors";
import { unheld } from "./holds";
import {
  DATABASE_PREFIX,
  type Database,
  FORMAT,
  LIMBO,
  type Node,
  type Schema,
  STORES,
  type Transaction,
  unawaited,
} from "./schema";
import { type News, Tree } from "./tree";
import { upgrade } from "./upgrade";

export interface Change {
  /** The store's, after the change. Absent where the change could not count itself. */
  revision?: number;
  news: News[];
  /** What this client wrote. Absent for another client's change. */
  written?: Node[];
}

export interface Obstacles {
  /** A tab of an earlier release has the store open, and opening waits for it to close. */
  onWaiting?(): void;
  /** A later release has taken over, or the browser has cleared the site's data. */
  onClosed?(): void;
}

type Work<T> = (tree: Tree) => Promise<T>;

/** Removals that follow each other are swept up together. */
const SWEEP_MILLISECONDS = 300;
/** The second follows a sweep, and the third follows Firefox's giving back what that freed. */
const ATTEMPTS_WHEN_FULL = 3;

/** A failed request says only that its transaction was aborted, and the transaction says why. */
function outcomeOf(transaction: Transaction): Promise<void> {
  unawaited(transaction.done);
  return new Promise((resolve, reject) => {
    transaction.addEventListener("complete", () => resolve());
    transaction.addEventListener("abort", () => reject(transaction.error));
  });
}

function abandon(transaction: Transaction): void {
  try {
    transaction.abort();
  } catch {
    // It has ended already.
  }
}

export class Store {
  private readonly listeners: ((change: Change) => void)[] = [];
  private readonly channel: BroadcastChannel;
  private sweepTimer?: number;

  private constructor(
    readonly name: string,
    private readonly database: Database,
  ) {
    this.channel = new BroadcastChannel(database.name);
    this.channel.onmessage = ({ data }) => this.tell(data);
  }

  static async open(name: string, { onWaiting, onClosed }: Obstacles = {}): Promise<Store> {
    const database: Database = await openDB<Schema>(DATABASE_PREFIX + name, FORMAT, {
      upgrade(upgrading, from, _, versionChange) {
        const transaction = versionChange as unknown as Transaction;
        unawaited(transaction.done);
        upgrade(upgrading, from, transaction).catch(() => abandon(transaction));
      },
      blocked: onWaiting,
      blocking() {
        database.close();
        onClosed?.();
      },
      terminated: onClosed,
    });
    return new Store(name, database);
  }

  close(): void {
    this.channel.close();
    this.database.close();
  }

  /** Hears of this client's changes and of all others'. */
  listen(listener: (change: Change) => void): void {
    this.listeners.push(listener);
  }

  /** `work` sees one state of the store. It may await nothing but the tree. */
  look<T>(work: Work<T>): Promise<T> {
    const transaction = this.database.transaction(STORES) as unknown as Transaction;
    unawaited(transaction.done);
    return work(new Tree(transaction));
  }

  /** All of `work` happens, or none of it. It may run again. A strict change outlasts a power cut too. */
  async change<T>(work: Work<T>, durability: IDBTransactionDurability = "relaxed"): Promise<T> {
    const counted = async (tree: Tree): Promise<{ result: T; change: Change }> => {
      const [before, result] = await Promise.all([tree.state("revision"), work(tree)]);
      tree.setState("revision", before + 1);
      return {
        result,
        change: { revision: before + 1, news: tree.news, written: [...tree.written.values()] },
      };
    };
    const { result, change } = await this.makingRoom(() => this.transact(counted, durability));
    this.announce(change);
    if (change.written?.some(({ parent }) => parent === LIMBO)) this.sweepSoon();
    return result;
  }

  /** For work that only deletes, and so must not write even the revision: that succeeds when the quota is full. */
  async free(work: Work<void>): Promise<void> {
    await this.deleting(work);
    this.announce({ news: [] });
  }

  announce(change: Change): void {
    this.channel.postMessage({ revision: change.revision, news: change.news } satisfies Change);
    this.tell(change);
  }

  sweepSoon(): void {
    this.sweepTimer ??= self.setTimeout(() => {
      this.sweepTimer = undefined;
      this.sweep().catch(console.error);
    }, SWEEP_MILLISECONDS);
  }

  /** Erases what has no name and is not open. */
  async sweep(): Promise<void> {
    const unwanted = await unheld(await this.look((tree) => tree.children(LIMBO)));
    if (unwanted.length === 0) return;
    const erase = async (tree: Tree, { id }: Node): Promise<void> => {
      // A draft may have been named, or have changed its contents, since the list was made.
      const node = await tree.get(id);
      if (node?.parent === LIMBO) await tree.erase(node);
    };
    await this.deleting((tree) => Promise.all(unwanted.map((node) => erase(tree, node))));
  }

  /** After a quota error, Firefox lets the next transaction only delete, and gives back unused room as that one ends. */
  private async makingRoom<T>(attempt: () => Promise<T>): Promise<T> {
    for (let left = ATTEMPTS_WHEN_FULL; ; ) {
      try {
        return await attempt();
      } catch (error) {
        if (!hasCode(error, "ENOSPC")) throw error;
        await this.deleting((tree) => tree.get(LIMBO));
        if (--left === 0) throw error;
        await this.sweep();
      }
    }
  }

  /** Firefox may refuse the first attempt for lack of room, and never the next. */
  private async deleting(work: Work<unknown>): Promise<void> {
    await this.transact(work, "relaxed").catch((error) => {
      if (!hasCode(error, "ENOSPC")) throw error;
      return this.transact(work, "relaxed");
    });
  }

  private tell(change: Change): void {
    for (const listener of this.listeners) listener(change);
  }

  private async transact<T>(work: Work<T>, durability: IDBTransactionDurability): Promise<T> {
    const transaction = this.database.transaction(STORES, "readwrite", { durability });
    const outcome = outcomeOf(transaction);
    unawaited(outcome);
    try {
      const result = await work(new Tree(transaction));
      transaction.commit();
      await outcome;
      return result;
    } catch (error) {
      abandon(transaction);
      const cause = (await outcome.catch((reason) => reason)) ?? error;
      throw (cause as Error).name === "QuotaExceededError" ? new DiskError("ENOSPC") : cause;
    }
  }
}
