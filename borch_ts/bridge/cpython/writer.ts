/** Makes Python's objects of a call's results. Each method returns a new reference. */

import { WholeFloat } from "../../dtype";
import type { Shape } from "../../shape";
import { Tensor } from "../../tensor";
import { handleFor, Lent } from "../table";
import { FIELD, type Interpreter, type Pointer } from "./interpreter";
import type { Call } from "./reader";

/**
 * A call's value, or with `MESSAGE` added a list that says what Python has yet to do:
 *
 *     ["error", type, text]    ["warn", texts, message]    ["value", value]    ["named", items, op, fields]
 *     ["wait", task]    ["call", task, callback, tensors]    ["collect garbage", task]
 */
export type Reply = number;
/** Objects are aligned, so this bit of their addresses is free. */
export const MESSAGE = 1;

/** Stands among values for an object that is already made, whose reference it hands over. */
export class Written {
  constructor(readonly object: Pointer) {}
}

export class Writer {
  readonly none: Pointer;
  private readonly true: Pointer;
  private readonly false: Pointer;

  constructor(private readonly python: Interpreter) {
    // These three are immortal, and need no counting.
    this.none = python.api.__Py_NoneStruct;
    this.true = python.api.__Py_TrueStruct;
    this.false = python.api.__Py_FalseStruct;
  }

  message(...items: unknown[]): Reply {
    const { python } = this;
    const list = python.allocated(python.api._PyList_New(items.length));
    const first = python.field(list, FIELD.listItems);
    for (let i = 0; i < items.length; i++) python.setField(first, i, this.value(items[i], null));
    return list + MESSAGE;
  }

  /** The list of a reply, even of one that is only a value. */
  asMessage(reply: Reply): Pointer {
    return (reply & MESSAGE ? reply : this.message("value", new Written(reply))) - MESSAGE;
  }

  /** An object that came in with `call` goes back as the same Python object. Arrays become tuples. */
  value(value: unknown, call: Call | null): Pointer {
    const { python } = this;
    if (value === null || value === undefined) return this.none;
    if (typeof value === "boolean") return value ? this.true : this.false;
    if (typeof value === "number") return this.number(value);
    if (typeof value === "string") return this.text(value);
    if (typeof value === "bigint") return this.largeInt(value);
    if (value instanceof Tensor) return this.holder(value, call);
    if (Array.isArray(value)) return this.filled(python.api._PyTuple_New(value.length), value, call);
    if (value instanceof Written) return value.object;
    if (value instanceof WholeFloat) return this.float(value.value);
    if (value instanceof Lent) return this.lent(value);
    if (Object.getPrototypeOf(value) === Object.prototype) return this.dict(value, call);
    return this.holder(value, call);
  }

  holder(object: object, call: Call | null): Pointer {
    const { python } = this;
    const held = call ? call.handleOf(object) : 0;
    return held ? this.python.shared(python.holders[held]) : this.newHolder(object);
  }

  newHolder(object: object): Pointer {
    const { python } = this;
    const { api, often, known } = python;
    const isTensor = object instanceof Tensor;
    const holder = python.allocated(often._PyType_GenericAlloc(isTensor ? known.Tensor : known.Handle, 0));
    const handle = handleFor(object);
    python.setField(holder, FIELD.handle, handle);
    python.holders[handle] = holder;
    if (isTensor && python.field(known.open_scopes, FIELD.length) > 0)
      api._PyList_Append(known.unadopted, holder);
    return holder;
  }

  float(value: number): Pointer {
    return this.python.allocated(this.python.api._PyFloat_FromDouble(value));
  }

  size(shape: Shape): Pointer {
    const { python } = this;
    const size = this.filled(python.often._PyType_GenericAlloc(python.known.Size, shape.length), shape, null);
    python.setField(size, FIELD.tupleHash, -1);
    return size;
  }

  constant(name: string): Pointer {
    return this.python.shared(this.python.constants.get(name) as Pointer);
  }

  private number(value: number): Pointer {
    const { python } = this;
    if ((value | 0) === value) return python.allocated(python.often._PyLong_FromLong(value));
    return Number.isInteger(value)
      ? python.allocated(python.api._PyLong_FromDouble(value))
      : this.float(value);
  }

  private largeInt(value: bigint): Pointer {
    const { api } = this.python;
    return this.python.allocated(
      value < 0n ? api._PyLong_FromLongLong(value) : api._PyLong_FromUnsignedLongLong(value),
    );
  }

  private text(text: string): Pointer {
    const { python } = this;
    const { api } = python;
    const whole = text.toWellFormed();
    const utf8 = python.allocated(api.stringToNewUTF8(whole));
    const object = api._PyUnicode_FromStringAndSize(utf8, api.lengthBytesUTF8(whole));
    api._free(utf8);
    return python.allocated(object);
  }

  private filled(made: Pointer, items: readonly unknown[], call: Call | null): Pointer {
    const tuple = this.python.allocated(made);
    for (let i = 0; i < items.length; i++)
      this.python.setField(tuple, FIELD.tupleItems + i, this.value(items[i], call));
    return tuple;
  }

  private dict(fields: object, call: Call | null): Pointer {
    const { api } = this.python;
    const dict = this.python.allocated(api._PyDict_New());
    for (const [name, item] of Object.entries(fields)) {
      const [key, value] = [this.text(name), this.value(item, call)];
      if (api._PyDict_SetItem(dict, key, value) < 0) this.python.allocated(0);
      api._Py_DecRef(key);
      api._Py_DecRef(value);
    }
    return dict;
  }

  private lent({ id }: Lent): Pointer {
    const { api, known } = this.python;
    const key = this.number(id);
    const object = api._PyDict_GetItemWithError(known.lent_objects, key);
    api._Py_DecRef(key);
    if (object === 0) throw new Error("Python no longer has an object that it lent");
    return this.python.shared(object);
  }
}
