/**
 * POSIX locks on ranges of files, between clients.
 *
 * A client states its ranges of a file in the name of a Web Lock, which all can read and which goes when it does.
 */

import type { Id } from "./schema";
import { CLIENT } from "./tree";

export interface Range {
  start: number;
  stop: number;
  kind: "shared" | "exclusive" | "free";
}

interface Statement {
  ranges: Range[];
  withdraw(): void;
}

const prefixOf = (id: Id): string => `borch-notebook ranges ${id} `;

const clash = (a: Range, b: Range): boolean =>
  a.start < b.stop && b.start < a.stop && (a.kind === "exclusive" || b.kind === "exclusive");

function overlaid(ranges: Range[], top: Range): Range[] {
  const rest = ranges.flatMap((range) => [
    { ...range, stop: Math.min(range.stop, top.start) },
    { ...range, start: Math.max(range.start, top.stop) },
  ]);
  return [...rest, top].filter(({ start, stop, kind }) => start < stop && kind !== "free");
}

export class Ranges {
  private readonly own = new Map<Id, Statement>();
  private turn: Promise<unknown> = Promise.resolve();

  /** Another client's range that is in the way of `wanted`. */
  async obstacle(id: Id, wanted: Range): Promise<Range | undefined> {
    const [{ held = [] }, prefix] = [await navigator.locks.query(), prefixOf(id)];
    return held
      .flatMap(({ name }) => (name?.startsWith(prefix) ? [JSON.parse(name.slice(prefix.length))] : []))
      .flatMap(({ client, ranges }): Range[] => (client === CLIENT ? [] : ranges))
      .find((range) => clash(range, wanted));
  }

  /** Says whether it could. Requests take effect in their order, and none before its `after`. */
  set(id: Id, wanted: Range, after?: Promise<unknown>): Promise<boolean> {
    const attempt = async (): Promise<boolean> => {
      if (wanted.kind !== "free" && (await this.obstacle(id, wanted))) return false;
      await this.state(id, overlaid(this.own.get(id)?.ranges ?? [], wanted));
      return true;
    };
    const outcome = Promise.allSettled([this.turn, after]).then(
      async () => await navigator.locks.request(`borch-notebook locking ${id}`, attempt),
    );
    this.turn = outcome;
    return outcome;
  }

  private async state(id: Id, ranges: Range[]): Promise<void> {
    const old = this.own.get(id);
    this.own.delete(id);
    if (ranges.length > 0) {
      const name = prefixOf(id) + JSON.stringify({ client: CLIENT, ranges });
      const withdraw = await new Promise<() => void>((granted) => {
        void navigator.locks.request(name, { mode: "shared" }, () => new Promise<void>(granted));
      });
      this.own.set(id, { ranges, withdraw });
    }
    old?.withdraw();
  }
}
