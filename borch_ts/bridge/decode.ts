/**
 * Reads a call's arguments. They arrive flat, with one tag a value, since primitives cross cheaply:
 *
 *     h handle    v plain value    f float    n None    . ellipsis    : slice of the next three
 *     [ ] list    ( ] tuple    < ] another sequence, with its type's name first
 *     k keyword name, then its value    l lent object's id    m address and length    ? unknown type's name
 */

import { float } from "../dtype";
import { RuntimeError } from "../errors";
import type { Keywords } from "../ops/declare/bind";
import { type Caller, typeNameOf } from "../ops/declare/mismatch";
import { ELLIPSIS, Memory, Opaque, Slice } from "../ops/declare/values";
import { Lent, objectAt } from "./table";

const RELEASED =
  "This tensor was released when its `torch.scope()` ended. To use it afterwards, mark it inside the scope: " +
  "`torch.keep_alive(t)` keeps it for good, and with `torch.scope() as s`, `s.keep(t)` hands it to the enclosing scope.";

export class Decoder implements Caller {
  readonly positional: unknown[] = [];
  keywords: Keywords | null = null;
  private readonly sequences: [items: unknown[], typeName: string][] = [];
  private tag = 0;
  private value = 0;

  constructor(
    private readonly tags: string,
    private readonly values: unknown[],
    private readonly heap: () => ArrayBufferLike,
    readonly receivers = 0,
  ) {
    while (this.tag < tags.length) {
      if (tags[this.tag] !== "k") this.positional.push(this.next());
      else {
        this.tag++;
        this.keywords ??= {};
        this.keywords[this.take<string>()] = this.next();
      }
    }
  }

  /** The handle under which `object` came in, or 0. */
  handleOf(object: unknown): number {
    for (let [tag, value] = [0, 0]; tag < this.tags.length; tag++) {
      const letter = this.tags[tag];
      if (letter === "h" && objectAt(this.values[value] as number) === object)
        return this.values[value] as number;
      value += letter === "m" ? 2 : "hvfkl?<".includes(letter) ? 1 : 0;
    }
    return 0;
  }

  typeNameOf(value: unknown): string {
    return this.sequences.find(([items]) => items === value)?.[1] ?? typeNameOf(value);
  }

  private sequence(typeName: string): unknown[] {
    const items = [];
    while (this.tags[this.tag] !== "]") items.push(this.next());
    this.tag++;
    this.sequences.push([items, typeName]);
    return items;
  }

  private take<T>(): T {
    return this.values[this.value++] as T;
  }

  private next(): unknown {
    switch (this.tags[this.tag++]) {
      case "h": {
        const object = objectAt(this.take());
        if (!object) throw new RuntimeError(RELEASED);
        return object;
      }
      case "v":
        return this.take();
      case "f":
        return float(this.take());
      case "n":
        return null;
      case ".":
        return ELLIPSIS;
      case ":":
        return new Slice(this.next(), this.next(), this.next());
      case "l":
        return Lent.of(this.take());
      case "m": {
        const [address, length] = [this.take<number>() >>> 0, this.take<number>()];
        return new Memory(() => new Uint8Array(this.heap(), address, length));
      }
      case "[":
        return this.sequence("list");
      case "(":
        return this.sequence("tuple");
      case "<":
        return this.sequence(this.take());
      default:
        return new Opaque(this.take());
    }
  }
}
