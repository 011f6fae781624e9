/**
 * Reads a call's arguments. They arrive flat, with one tag a value, since primitives cross cheaply:
 *
 *     h handle    v plain value    f float    n None    . ellipsis    : slice of the next three
 *     [ ] list    ( ] tuple    < ] another sequence, with its type's name first
 *     k keyword name, then its value    l lent object's id    m address and length    ? unknown type's name
 */

import type { Keywords } from "../dispatch/bind";
import { type Caller, typeNameOf } from "../dispatch/mismatch";
import { ELLIPSIS, Memory, Opaque, Slice } from "../dispatch/values";
import { float } from "../dtype";
import { OverflowError, RuntimeError } from "../errors";
import { Lent, objectAt } from "./table";

const RELEASED =
  "This tensor was released when its `torch.scope()` ended. To use it afterwards, mark it inside the scope: " +
  "`torch.keep_alive(t)` keeps it for good, and with `torch.scope() as s`, `s.keep(t)` hands it to the enclosing scope.";

/** Ops would wrap a larger number. Those from 2^63 on are for uint64, and for seeds. */
function withinInt64(value: unknown): unknown {
  if (typeof value !== "bigint" || (value >= -(2n ** 63n) && value < 2n ** 64n)) return value;
  throw new OverflowError(value < 0n ? "can't convert negative int to unsigned" : "int too big to convert");
}

export class Decoder implements Caller {
  readonly positional: unknown[] = [];
  keywords: Keywords | null = null;
  private readonly sequences: [items: unknown[], typeName: string][] = [];
  private readonly handles: number[] = [];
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
    for (const handle of this.handles) if (objectAt(handle) === object) return handle;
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

  /** A slice clamps its bounds, so they may be of any size. */
  private bound(): unknown {
    if (this.tags[this.tag] !== "v") return this.next();
    this.tag++;
    return this.take();
  }

  private next(): unknown {
    switch (this.tags[this.tag++]) {
      case "h": {
        const handle = this.take<number>();
        const object = objectAt(handle);
        if (!object) throw new RuntimeError(RELEASED);
        this.handles.push(handle);
        return object;
      }
      case "v":
        return withinInt64(this.take());
      case "f":
        return float(this.take());
      case "n":
        return null;
      case ".":
        return ELLIPSIS;
      case ":":
        return new Slice(this.bound(), this.bound(), this.bound());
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
