/**
 * All that the bridge knows of CPython: the functions of its C API that it calls, and the few fields that it reads
 * straight from memory. None of these functions runs Python code, which could not suspend beneath a JavaScript frame.
 */

import { TorchError } from "../../errors";

/** An address in Python's memory, as WebAssembly passes it: negative above 2 GB, and 0 for a failure. */
export type Pointer = number;

/** Where objects keep their fields, in words of four bytes. `Reader.checkLayout` tries them at start-up. */
export const FIELD = {
  type: 1,
  /** Of a tuple, a list or a dict. */
  length: 2,
  tupleHash: 3,
  tupleItems: 4,
  /** A list has the address of its items here. */
  listItems: 3,
  /** The number of digits times 8, plus 0 for a positive int, 1 for zero and 2 for a negative one. */
  intTag: 2,
  intDigits: 3,
  /** The start, the stop and the step. */
  sliceParts: 2,
  /** The one field of `Handle`, which is our own type. */
  handle: 2,
} as const;
export const DIGIT_BITS = 30n;

/** Pyodide's `_module`. */
export interface CPython {
  HEAP32: Int32Array;
  HEAPU8: Uint8Array;
  memory: WebAssembly.Memory;
  wasmTable: WebAssembly.Table;
  addFunction(exported: unknown, signature?: string): Pointer;
  stringToNewUTF8(text: string): Pointer;
  lengthBytesUTF8(text: string): number;
  _malloc(bytes: number): Pointer;
  _free(memory: Pointer): void;

  __Py_NoneStruct: Pointer;
  __Py_TrueStruct: Pointer;
  __Py_FalseStruct: Pointer;
  __Py_EllipsisObject: Pointer;
  __Py_emscripten_signal_clock: Pointer;
  _PyBaseObject_Type: Pointer;
  _PyDict_Type: Pointer;
  _PyODict_Type: Pointer;
  _PyFloat_Type: Pointer;
  _PyFunction_Type: Pointer;
  _PyList_Type: Pointer;
  _PyLong_Type: Pointer;
  _PySlice_Type: Pointer;
  _PyTuple_Type: Pointer;
  _PyUnicode_Type: Pointer;

  _Py_IncRef(object: Pointer): void;
  _Py_DecRef(object: Pointer): void;
  __PyType_Lookup(type: Pointer, name: Pointer): Pointer;
  _PyCFunction_NewEx(definition: Pointer, self: Pointer, module: Pointer): Pointer;
  _PyDict_GetItemWithError(dict: Pointer, key: Pointer): Pointer;
  _PyDict_New(): Pointer;
  _PyDict_SetItem(dict: Pointer, key: Pointer, value: Pointer): number;
  _PyErr_Clear(): void;
  _PyErr_NoMemory(): Pointer;
  _PyFloat_AsDouble(object: Pointer): number;
  _PyFloat_FromDouble(value: number): Pointer;
  _PyFunction_SetVectorcall(func: Pointer, entry: Pointer): void;
  _PyList_Append(list: Pointer, item: Pointer): number;
  _PyList_New(length: number): Pointer;
  _PyLong_FromDouble(value: number): Pointer;
  _PyLong_FromLong(value: number): Pointer;
  _PyLong_FromLongLong(value: bigint): Pointer;
  _PyLong_FromUnsignedLongLong(value: bigint): Pointer;
  _PyMethod_New(func: Pointer, self: Pointer): Pointer;
  _PyObject_GenericGetDict(object: Pointer, context: Pointer): Pointer;
  _PyTuple_New(length: number): Pointer;
  _PyType_FromSpec(specification: Pointer): Pointer;
  _PyType_GenericAlloc(type: Pointer, items: number): Pointer;
  _PyType_GetSlot(type: Pointer, slot: number): Pointer;
  _PyType_IsSubtype(type: Pointer, base: Pointer): number;
  _PyUnicode_FromStringAndSize(utf8: Pointer, bytes: number): Pointer;
  _PyUnicode_GetLength(text: Pointer): number;
  _PyUnicode_ReadChar(text: Pointer, index: number): number;
  _PyVectorcall_Function(callable: Pointer): Pointer;

  // Only `trampolines.ts` uses these, from WebAssembly, where Python code may run.
  _JsvPromise_Syncify: unknown;
  _PyErr_GetRaisedException: unknown;
  _PyErr_SetRaisedException: unknown;
  _PyObject_CallNoArgs: unknown;
  _PyObject_VectorcallMethod: unknown;
}

/** The objects of the Python surface that the bridge makes, reads or hands work to. `_core/` introduces each. */
export class Acquaintances {
  Handle: Pointer = 0;
  Tensor: Pointer = 0;
  Size: Pointer = 0;
  Described: Pointer = 0;
  conclude: Pointer = 0;
  collect_returned: Pointer = 0;
  lent_objects: Pointer = 0;
  open_scopes: Pointer = 0;
  unadopted: Pointer = 0;
}

class MemoryError extends TorchError {
  override name = "MemoryError";
}

export class Interpreter {
  readonly known = new Acquaintances();
  /** The classes whose instances have nothing to say about the ops that they are given to. */
  readonly plainClasses = new Set<Pointer>();
  /** Dtypes and their kin, which cross as their names. */
  readonly constantNames = new Map<Pointer, string>();
  readonly constants = new Map<string, Pointer>();
  /** For each handle, the Python object that holds it. */
  readonly holders: Pointer[] = [0];
  private view: Int32Array;
  /** What every op calls. `api` has so many members that a lookup in it is slow. */
  readonly often: Pick<
    CPython,
    "_Py_IncRef" | "_PyFloat_AsDouble" | "_PyLong_FromLong" | "_PyType_GenericAlloc"
  >;

  constructor(readonly api: CPython) {
    this.view = api.HEAP32;
    const { _Py_IncRef, _PyFloat_AsDouble, _PyLong_FromLong, _PyType_GenericAlloc } = api;
    this.often = { _Py_IncRef, _PyFloat_AsDouble, _PyLong_FromLong, _PyType_GenericAlloc };
  }

  /** Any allocation may make the memory grow, which empties the views of it. So none may be kept across one. */
  get words(): Int32Array {
    if (this.view[0] === undefined) this.view = this.api.HEAP32;
    return this.view;
  }

  field(object: Pointer, field: number): number {
    return this.words[(object >>> 2) + field];
  }

  setField(object: Pointer, field: number, value: number): void {
    this.words[(object >>> 2) + field] = value;
  }

  /** A new reference. */
  shared(object: Pointer): Pointer {
    this.often._Py_IncRef(object);
    return object;
  }

  /** What an allocation returned, unless it failed. */
  allocated(object: Pointer): Pointer {
    if (object !== 0) return object | 0;
    this.api._PyErr_Clear();
    throw new MemoryError("Python's memory is full");
  }

  /** A C struct or array that lasts as long as the interpreter. A string in it stands for its address. */
  struct(...fields: (number | string)[]): Pointer {
    const struct = this.allocated(this.api._malloc(4 * fields.length));
    for (const [i, value] of fields.entries())
      this.setField(struct, i, typeof value === "string" ? this.api.stringToNewUTF8(value) : value);
    return struct;
  }
}
