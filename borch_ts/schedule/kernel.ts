/** A kernel as data. It names no storage, so it can wait in the queue, fuse with others, or run again on new tensors. */

import type { Fault, Plan } from "../backend/formula/call";
import type { Spec } from "../backend/webgpu/declarations";
import type { Run, Word } from "../backend/webgpu/program";
import type { DType } from "../dtype";
import type { Shape } from "../shape";

export interface Layout {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly strides: Shape;
}

/** What the schedule may do with a kernel. */
export type Form =
  /** Fuses with other formulas. */
  | { readonly kind: "formula"; readonly plan: Plan }
  /** Takes elementwise formulas of its output as an epilogue. */
  | { readonly kind: "product"; readonly spec: Spec }
  | { readonly kind: "opaque" };

let routineCount = 0;

/** All of a kernel that follows from its operands' layouts. A training loop meets the same ones each step. */
export class Routine {
  readonly id = routineCount++;

  constructor(
    readonly form: Form,
    /** Of the outputs, and then of the inputs. Offsets, storages and buffers come in the same order. */
    readonly layouts: readonly Layout[],
    readonly outputs: number,
    readonly run: Run,
  ) {}
}

export interface Kernel {
  readonly routine: Routine;
  readonly offsets: readonly number[];
  /** Values that may change from one run to the next without changing the routine. */
  readonly scalars: readonly Word[];
  readonly fault: Fault | undefined;
}
