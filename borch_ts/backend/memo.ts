/** A bounded cache keyed by a list of integers. On the path of every op, string keys cost several times more. */

import type { Shape } from "../shape";

export class Memo<T> {
  private static readonly all: Memo<unknown>[] = [];
  private readonly entries = new Map<number, { key: Int32Array; value: T }>();
  private readonly key = new Int32Array(1024);
  private length = 0;
  protected hash = 0;

  constructor(private readonly most: number) {
    Memo.all.push(this);
  }

  /** For when something has changed that no key holds. */
  static forgetAll(): void {
    for (const memo of Memo.all) memo.clear();
  }

  clear(): void {
    this.entries.clear();
  }

  /** Starts a new key. */
  begin(first: number): this {
    this.length = this.hash = 0;
    return this.add(first);
  }

  add(item: number): this {
    this.key[this.length++] = item;
    // Kept within 30 bits, which a Map holds without boxing.
    this.hash = (Math.imul(this.hash ^ item, 0x2c1b3c6d) + (this.hash >> 13)) & 0x3fffffff;
    return this;
  }

  addList(items: Shape): this {
    this.add(items.length);
    for (let i = 0; i < items.length; i++) this.add(items[i]);
    return this;
  }

  find(): T | undefined {
    const entry = this.entries.get(this.hash);
    if (entry?.key.length !== this.length) return undefined;
    for (let i = 0; i < this.length; i++) if (entry.key[i] !== this.key[i]) return undefined;
    return entry.value;
  }

  /** Files `value` under the current key, in place of any other with its hash. */
  keep(value: T): T {
    if (this.entries.size >= this.most) this.clear();
    if (this.length <= this.key.length)
      this.entries.set(this.hash, { key: this.key.slice(0, this.length), value });
    return value;
  }
}
