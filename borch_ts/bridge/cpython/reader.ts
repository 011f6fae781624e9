/** Reads a call's arguments straight from Python's objects. */

import type { Keywords } from "../../dispatch/bind";
import { type Caller, typeNameOf } from "../../dispatch/mismatch";
import { ELLIPSIS, Memory, Opaque, Slice } from "../../dispatch/values";
import { float } from "../../dtype";
import { OverflowError, RuntimeError } from "../../errors";
import { Lent, objectAt } from "../table";
import { DIGIT_BITS, FIELD, type Interpreter, type Pointer } from "./interpreter";

const RELEASED =
  "This tensor was released when its `torch.scope()` ended. To use it afterwards, mark it inside the scope: " +
  "`torch.keep_alive(t)` keeps it for good, and with `torch.scope() as s`, `s.keep(t)` hands it to the enclosing scope.";
/** A list may hold itself, and it is for Python to find that out. */
const DEEPEST = 32;
const MOST_STRINGS = 1024;

/**
 * What to do with an object that only Python can judge. `plain` declines it, `subclasses` too unless it has a handle,
 * and `prepared` is for arguments that Python has already put in order.
 */
export type Trust = "plain" | "subclasses" | "prepared";

export class Call implements Caller {
  keywords: Keywords | null = null;
  /** Those of all the objects among the arguments. */
  readonly handles: number[] = [];
  /** Each sequence that is no list, followed by the name of its type. */
  sequences: unknown[] | null = null;

  constructor(
    readonly positional: unknown[],
    readonly receivers: number,
  ) {}

  /** The handle under which `object` came in, or 0. */
  handleOf(object: unknown): number {
    const { handles } = this;
    for (let i = 0; i < handles.length; i++) if (objectAt(handles[i]) === object) return handles[i];
    return 0;
  }

  typeNameOf(value: unknown): string {
    const at = Array.isArray(value) && this.sequences ? this.sequences.indexOf(value) : -1;
    return at < 0 ? typeNameOf(value) : (this.sequences?.[at + 1] as string);
  }

  named(items: unknown[], typeName: string): unknown[] {
    if (this.sequences) this.sequences.push(items, typeName);
    else this.sequences = [items, typeName];
    return items;
  }
}

export class Reader {
  private readonly int: Pointer;
  private readonly float: Pointer;
  private readonly str: Pointer;
  private readonly tuple: Pointer;
  private readonly list: Pointer;
  private readonly slice: Pointer;
  private readonly none: Pointer;
  private readonly true: Pointer;
  private readonly false: Pointer;
  private readonly ellipsis: Pointer;
  /** It holds a reference to each, so that no other object can get the address. */
  private readonly strings = new Map<Pointer, string>();
  private call = new Call([], 0);
  private trust: Trust = "plain";
  private isDeclined = false;
  private depth = 0;

  constructor(private readonly python: Interpreter) {
    const { api } = python;
    this.int = api._PyLong_Type;
    this.float = api._PyFloat_Type;
    this.str = api._PyUnicode_Type;
    this.tuple = api._PyTuple_Type;
    this.list = api._PyList_Type;
    this.slice = api._PySlice_Type;
    this.none = api.__Py_NoneStruct;
    this.true = api.__Py_TrueStruct;
    this.false = api.__Py_FalseStruct;
    this.ellipsis = api.__Py_EllipsisObject;
  }

  /**
   * Reads `count` objects at `args`, and after them a value for each of the tuple `names`, as vectorcall lays them out.
   * Returns null if it declines one.
   */
  read(args: Pointer, count: number, names: Pointer, receivers: number, trust: Trust): Call | null {
    const { python } = this;
    const call = new Call(new Array(count), receivers);
    this.call = call;
    this.trust = trust;
    this.isDeclined = false;
    this.depth = 0;
    for (let i = 0; i < count; i++) call.positional[i] = this.value(python.field(args, i));
    const named = names === 0 ? 0 : python.field(names, FIELD.length);
    if (named > 0) {
      const keywords: Keywords = {};
      for (let i = 0; i < named; i++)
        keywords[this.text(python.field(names, FIELD.tupleItems + i))] = this.value(
          python.field(args, count + i),
        );
      call.keywords = keywords;
    }
    return this.isDeclined ? null : call;
  }

  /** `sample` is `(-3, 2**40 + 1, [0.5, "é"], slice(None, True, 0))`. */
  checkLayout(sample: Pointer): void {
    const found = this.read(sample + 4 * FIELD.tupleItems, 4, 0, 0, "plain")?.positional;
    if (JSON.stringify(found) !== JSON.stringify([-3, 2 ** 40 + 1, [0.5, "é"], new Slice(null, true, 0)]))
      throw new Error("this Pyodide's objects are not laid out as expected");
  }

  /** The value of an int of one digit, or NaN for any other object. */
  smallInt(object: Pointer): number {
    const { words } = this.python;
    const at = object >>> 2;
    if (words[at + FIELD.type] !== this.int || words[at + FIELD.intTag] >= 16) return Number.NaN;
    return Math.imul(1 - (words[at + FIELD.intTag] & 3), words[at + FIELD.intDigits]);
  }

  text(object: Pointer): string {
    const known = this.strings.get(object);
    if (known !== undefined) return known;
    const { api } = this.python;
    let text = "";
    for (let i = 0, length = api._PyUnicode_GetLength(object); i < length; i++)
      text += String.fromCodePoint(api._PyUnicode_ReadChar(object, i));
    if (this.python.field(object, FIELD.type) !== this.str) return text;
    if (this.strings.size === MOST_STRINGS) {
      for (const old of this.strings.keys()) api._Py_DecRef(old);
      this.strings.clear();
    }
    // A property's name is interned, so that lookups by it compare no characters.
    [text] = Object.keys({ [text]: null });
    api._Py_IncRef(object);
    this.strings.set(object, text);
    return text;
  }

  private value(object: Pointer): unknown {
    const { python } = this;
    const type = python.field(object, FIELD.type);
    if (type === python.known.Tensor) return this.held(object);
    if (type === this.int) {
      const small = this.smallInt(object);
      return Number.isNaN(small) ? this.withinInt64(this.largeInt(object)) : small;
    }
    if (object === this.none) return null;
    if (object === this.true || object === this.false) return object === this.true;
    if (type === this.float) return float(python.often._PyFloat_AsDouble(object));
    if (type === this.tuple) return this.call.named(this.tupleItems(object), "tuple");
    if (type === this.list)
      return this.items(python.field(object, FIELD.listItems), python.field(object, FIELD.length));
    if (python.plainClasses.has(type)) return this.held(object);
    return this.rarer(object, type);
  }

  private rarer(object: Pointer, type: Pointer): unknown {
    const { api, known, constantNames } = this.python;
    if (type === this.slice)
      return new Slice(this.bound(object, 0), this.bound(object, 1), this.bound(object, 2));
    if (type === this.str) return this.text(object);
    if (object === this.ellipsis) return ELLIPSIS;
    if (type === known.Size) return this.call.named(this.tupleItems(object), "torch.Size");
    if (type === known.Described) return this.described(this.tupleItems(object));
    if (this.trust !== "plain" && api._PyType_IsSubtype(type, known.Handle)) return this.held(object);
    return constantNames.get(object) ?? this.decline();
  }

  private decline(): null {
    if (this.trust === "prepared") throw new Error("an argument was not prepared for the runtime");
    this.isDeclined = true;
    return null;
  }

  private held(holder: Pointer): object | null {
    const handle = this.python.field(holder, FIELD.handle);
    const object = objectAt(handle);
    if (!object) {
      if (this.trust === "prepared") throw new RuntimeError(RELEASED);
      return this.decline();
    }
    this.python.holders[handle] = holder;
    this.call.handles.push(handle);
    return object;
  }

  private tupleItems(tuple: Pointer): unknown[] {
    return this.items(tuple + 4 * FIELD.tupleItems, this.python.field(tuple, FIELD.length));
  }

  private items(first: Pointer, count: number): unknown[] {
    const items: unknown[] = [];
    if (++this.depth > DEEPEST && this.trust !== "prepared") this.decline();
    for (let i = 0; i < count && !this.isDeclined; i++) items.push(this.value(this.python.field(first, i)));
    this.depth--;
    return items;
  }

  private largeInt(object: Pointer): number | bigint {
    const tag = this.python.field(object, FIELD.intTag);
    let value = 0n;
    for (let digit = (tag >>> 3) - 1; digit >= 0; digit--)
      value = (value << DIGIT_BITS) | BigInt(this.python.field(object, FIELD.intDigits + digit));
    if (tag & 2) value = -value;
    return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  }

  /** Ops would wrap a larger number. Those from 2^63 on are for uint64, and for seeds. */
  private withinInt64(value: number | bigint): number | bigint | null {
    if (value >= -(2n ** 63n) && value < 2n ** 64n) return value;
    if (this.trust !== "prepared") return this.decline();
    throw new OverflowError(value < 0 ? "can't convert negative int to unsigned" : "int too big to convert");
  }

  /** A slice clamps its bounds, so they may be of any size. */
  private bound(slice: Pointer, part: number): unknown {
    const object = this.python.field(slice, FIELD.sliceParts + part);
    if (object === this.none) return null;
    const type = this.python.field(object, FIELD.type);
    if (type === this.slice && this.trust !== "prepared") return this.decline();
    return type === this.int && Number.isNaN(this.smallInt(object))
      ? this.largeInt(object)
      : this.value(object);
  }

  /** What Python has put in the place of an object that cannot be read. */
  private described([kind, first, second]: unknown[]): unknown {
    const { api } = this.python;
    if (kind === "lent") return Lent.of(first as number);
    if (kind === "memory")
      return new Memory(() => new Uint8Array(api.HEAPU8.buffer, (first as number) >>> 0, second as number));
    return kind === "sequence"
      ? this.call.named(second as unknown[], first as string)
      : new Opaque(first as string);
  }
}
