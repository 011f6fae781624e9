/** Shortcuts for three tiny Python functions that models call all the time, and whose frames cost more than their work. */

import { FIELD, type Interpreter, type Pointer } from "./interpreter";
import type { Reader } from "./reader";
import { DECLINED, type Shortcut } from "./trampolines";

/** `Size.__getitem__`, for an index within the size. */
export function itemOfSize(python: Interpreter, reader: Reader): Shortcut {
  return (args, count, names) => {
    if (count !== 2 || names !== 0) return DECLINED;
    const size = python.field(args, 0);
    if (python.field(size, FIELD.type) !== python.known.Size) return DECLINED;
    const length = python.field(size, FIELD.length);
    const index = reader.smallInt(python.field(args, 1));
    if (!(index >= -length && index < length)) return DECLINED;
    return python.shared(python.field(size, FIELD.tupleItems + (index < 0 ? index + length : index)));
  };
}

/** `Module.__getattr__`, for a name that is in one of the dicts which the strs of the tuple `tables` name. */
export function memberOfModule(python: Interpreter, tables: Pointer): Shortcut {
  const {
    _PyObject_GenericGetDict: attributesOf,
    _PyDict_GetItemWithError: itemOf,
    _Py_DecRef: release,
    _PyDict_Type: dict,
    _PyUnicode_Type: str,
  } = python.api;
  return (args, count, names) => {
    if (count !== 2 || names !== 0) return DECLINED;
    const name = python.field(args, 1);
    if (python.field(name, FIELD.type) !== str) return DECLINED;
    const own = attributesOf(python.field(args, 0), 0);
    if (own === 0) return 0;
    // The module holds it too.
    release(own);
    for (let i = 0; i < python.field(tables, FIELD.length); i++) {
      const table = itemOf(own, python.field(tables, FIELD.tupleItems + i));
      if (table === 0 || python.field(table, FIELD.type) !== dict) break;
      const member = itemOf(table, name);
      if (member !== 0) return python.shared(member);
    }
    return DECLINED;
  };
}

/**
 * `Module.__call__`, at `itself`, which calls `method` if its own `tables` of hooks, and those in the tuple `globals`,
 * are empty. `getter` is the name `__getattribute__`.
 */
export function callOfModule(
  python: Interpreter,
  itself: Pointer,
  [method, getter]: Pointer[],
  tables: Pointer,
  globals: Pointer,
): Shortcut {
  const {
    _PyObject_GenericGetDict: attributesOf,
    _PyDict_GetItemWithError: itemOf,
    _Py_DecRef: release,
    __PyType_Lookup: classMemberOf,
    _PyODict_Type: orderedDict,
    _PyFunction_Type: pythonFunction,
  } = python.api;
  const isEmpty = (table: Pointer): boolean =>
    table !== 0 && python.field(table, FIELD.type) === orderedDict && python.field(table, FIELD.length) === 0;
  const usualGetter = classMemberOf(python.api._PyBaseObject_Type, getter);
  return (args, count) => {
    if (count === 0) return DECLINED;
    for (let i = 0; i < python.field(globals, FIELD.length); i++)
      if (!isEmpty(python.field(globals, FIELD.tupleItems + i))) return DECLINED;
    const own = attributesOf(python.field(args, 0), 0);
    if (own === 0) return 0;
    release(own);
    for (let i = 0; i < python.field(tables, FIELD.length); i++)
      if (!isEmpty(itemOf(own, python.field(tables, FIELD.tupleItems + i)))) return DECLINED;
    // Any other method may lead back here with no Python frame between, and only a frame counts the depth of that.
    const type = python.field(python.field(args, 0), FIELD.type);
    const found = classMemberOf(type, method);
    const hasFrame = found !== 0 && found !== itself && python.field(found, FIELD.type) === pythonFunction;
    const isOverridden = itemOf(own, method) !== 0 || classMemberOf(type, getter) !== usualGetter;
    return hasFrame && !isOverridden ? method + DECLINED : DECLINED;
  };
}
