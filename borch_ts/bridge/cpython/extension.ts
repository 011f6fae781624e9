/**
 * The bridge as an extension module of CPython, which spares each op Python's bytecode and Pyodide's conversions.
 *
 * An op is an ordinary Python function whose C entry point is replaced by ours. That reads the usual arguments,
 * runs the op and makes its result. For any other argument it declines, and the function's own code runs: it asks
 * `__torch_function__`, puts the arguments in order, and comes back through the builtin `call`.
 */

import { releaseHandle, returned } from "../table";
import { FORMS, type Form } from "./forms";
import { type Acquaintances, FIELD, type Interpreter, type Pointer } from "./interpreter";
import { callOfModule, itemOfSize, memberOfModule } from "./lookups";
import { type Call, Reader, type Trust } from "./reader";
import { CONTINUED, COUNT_BITS, DECLINED, makeTrampolines, type Shortcut } from "./trampolines";
import { MESSAGE, type Reply, type Writer } from "./writer";

/** What the extension leads to. What gives a reply throws only if Python's memory is full. */
export interface Runtime {
  receiversOf(op: number): number;
  starterOf(op: number): (call: Call) => Reply;
  resume(task: number, answer: () => unknown[]): Reply;
  beginWait(task: number): Promise<void>;
  /** Returns whether Stop was pressed. */
  endWait(task: number): boolean;
  failure(error: unknown): Reply;
}

// From CPython's stable ABI.
const METH_O = 0x08;
const METH_FASTCALL_KEYWORDS = 0x82;
const PY_TP_DEALLOC = 52;
const PY_TP_HASH = 59;
const PY_TP_MEMBERS = 72;
const PY_T_INT = 1;
const PY_TPFLAGS_BASETYPE = 1 << 10;
/** Python looks for signals, such as Stop, each time it has counted down 50 of its steps. An op is a long one. */
const STEPS_PER_OP = 12;

export class Extension {
  private readonly reader: Reader;
  private readonly shortcuts = new Map<Pointer, Shortcut>();
  private readonly signalClock: Pointer;
  private readonly vectorcall: Pointer;
  private asksAboutEveryCall = false;

  /** Puts `Handle`, `call`, `resume` and `wait` in the dict `namespace`. `func` is any Python function. */
  constructor(
    private readonly python: Interpreter,
    private readonly writer: Writer,
    private readonly runtime: Runtime,
    [namespace, func, sample]: Pointer[],
  ) {
    const { api, known } = python;
    this.reader = new Reader(python);
    this.reader.checkLayout(sample);
    this.signalClock = api.__Py_emscripten_signal_clock;
    const { vectorcall, dealloc, hash, wait } = makeTrampolines(api, {
      enter: (called, args, count, names) => this.enter(called, args, count & COUNT_BITS, names),
      release: (handle) => this.release(handle),
      beginWait: (task) => runtime.beginWait(this.reader.smallInt(task)),
      endWait: (task, outcome) => this.endWait(task, outcome),
      usualCall: api._PyVectorcall_Function(func),
      usualDealloc: api._PyType_GetSlot(api._PyBaseObject_Type, PY_TP_DEALLOC),
    });
    this.vectorcall = vectorcall;
    known.Handle = this.handleType(dealloc, hash);
    const members = {
      Handle: known.Handle,
      wait: this.builtin("wait", wait, METH_O),
      call: this.messenger("call", (op, args, count, names) =>
        runtime.starterOf(op)(
          this.reader.read(args, count, names, runtime.receiversOf(op), "prepared") as Call,
        ),
      ),
      resume: this.messenger("resume", (task, args, count) =>
        runtime.resume(task, () => (this.reader.read(args, count, 0, 0, "prepared") as Call).positional),
      ),
    };
    for (const [name, member] of Object.entries(members))
      api._PyDict_SetItem(namespace, writer.value(name, null), member);
  }

  // Python names its objects to these by `id()`, and each is then kept for good.

  introduce = (role: keyof Acquaintances, id: number): void => {
    this.python.known[role] = this.keep(id);
  };

  introducePlainClass = (id: number): void => {
    this.python.plainClasses.add(this.keep(id));
  };

  introduceConstant = (name: string, id: number): void => {
    this.python.constants.set(name, this.keep(id));
    this.python.constantNames.set(id | 0, name);
  };

  /** Usual calls of the function go straight to `op` from now on. If it `asks` subclasses, they are not usual. */
  shortenOp = (id: number, op: number, formName: keyof typeof FORMS, asks: boolean): void => {
    const { reader, runtime } = this;
    const form: Form = FORMS[formName];
    const trust: Trust = asks ? "plain" : "subclasses";
    const [receivers, start] = [runtime.receiversOf(op), runtime.starterOf(op)];
    this.shorten(id, (args, count, names) => {
      if (this.asksAboutEveryCall && asks) return DECLINED;
      const call = reader.read(args, count, names, receivers, trust);
      return call !== null && form(call) ? this.concluded(start(call)) : DECLINED;
    });
  };

  /** While a `TorchFunctionMode` is open, no call of a function that asks is usual. */
  askAboutEveryCall = (wanted: boolean): void => {
    this.asksAboutEveryCall = wanted;
  };

  shortenItemOfSize = (id: number): void => this.shorten(id, itemOfSize(this.python, this.reader));

  shortenMemberOfModule = (id: number, tables: number): void =>
    this.shorten(id, memberOfModule(this.python, this.keep(tables)));

  shortenCallOfModule = (
    id: number,
    method: number,
    getter: number,
    tables: number,
    globals: number,
  ): void => {
    const names = [this.keep(method), this.keep(getter)];
    this.shorten(id, callOfModule(this.python, id | 0, names, this.keep(tables), this.keep(globals)));
  };

  private keep(id: number): Pointer {
    return this.python.shared(id | 0);
  }

  private shorten(id: number, shortcut: Shortcut): void {
    this.shortcuts.set(this.keep(id), shortcut);
    this.python.api._PyFunction_SetVectorcall(id, this.vectorcall);
  }

  private enter(func: Pointer, args: Pointer, count: number, names: Pointer): number {
    try {
      return (this.shortcuts.get(func) as Shortcut)(args, count, names);
    } catch (error) {
      return this.giveUp(error);
    }
  }

  /** For want of room even for an error's message. An exception that left through CPython's frames would kill it. */
  private giveUp(error: unknown): Pointer {
    console.error(error);
    return this.python.api._PyErr_NoMemory();
  }

  private concluded(reply: Reply): number {
    const { python } = this;
    const { api, known } = python;
    python.setField(this.signalClock, 0, Math.max(python.field(this.signalClock, 0) - STEPS_PER_OP, 0));
    if (!(reply & MESSAGE) && python.field(known.unadopted, FIELD.length) === 0) return reply;
    const message = this.writer.asMessage(reply);
    const sequel = python.allocated(api._PyMethod_New(known.conclude, message));
    api._Py_DecRef(message);
    return sequel + CONTINUED;
  }

  /** Our promise has no value, so any outcome says that Pyodide could not suspend, and has set an exception. */
  private endWait(task: Pointer, outcome: unknown): Pointer {
    const isInterrupted = this.runtime.endWait(this.reader.smallInt(task));
    return outcome === undefined ? this.writer.value(isInterrupted, null) : 0;
  }

  private release(handle: number): Pointer {
    try {
      releaseHandle(handle);
    } catch (error) {
      console.error(error);
    }
    return returned.length > 0 ? this.python.known.collect_returned : 0;
  }

  /** A class of objects that hold a handle, as `_handle`, and release it when they die. */
  private handleType(dealloc: Pointer, hash: Pointer): Pointer {
    const { python } = this;
    const offset = 4 * FIELD.handle;
    const members = python.struct("_handle", PY_T_INT, offset, 0, 0, ...[0, 0, 0, 0, 0]);
    const slots = python.struct(PY_TP_DEALLOC, dealloc, PY_TP_HASH, hash, PY_TP_MEMBERS, members, ...[0, 0]);
    const specification = python.struct(
      "torch._core.bridge.Handle",
      offset + 4,
      0,
      PY_TPFLAGS_BASETYPE,
      slots,
    );
    return python.allocated(python.api._PyType_FromSpec(specification));
  }

  /** A function that takes a number and then prepared arguments, and always returns a message. */
  private messenger(name: string, run: (number: number, ...rest: Parameters<Shortcut>) => Reply): Pointer {
    const { python, writer } = this;
    const attempt: Shortcut = (args, count, names) => {
      try {
        return run(this.reader.smallInt(python.field(args, 0)), args + 4, count - 1, names);
      } catch (error) {
        return this.runtime.failure(error);
      }
    };
    const entry = (_self: Pointer, args: Pointer, count: number, names: Pointer): Pointer => {
      try {
        return writer.asMessage(attempt(args, count, names));
      } catch (error) {
        return this.giveUp(error);
      }
    };
    return this.builtin(name, python.api.addFunction(entry, "iiiii"), METH_FASTCALL_KEYWORDS);
  }

  private builtin(name: string, entry: Pointer, convention: number): Pointer {
    const { python } = this;
    return python.allocated(python.api._PyCFunction_NewEx(python.struct(name, entry, convention, 0), 0, 0));
  }
}
