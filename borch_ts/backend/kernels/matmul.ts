/** Batched matrix products of strided operands, which are read in place. */

import { isFloating } from "../../dtype";
import { product } from "../../shape";
import { multiplyOnCpu } from "../cpu/gemm";
import { parse } from "../formula/parse";
import { isMeta } from "../meta";
import { runsOnGpu } from "../placement";
import { repeatable, unprepared } from "../repeatable";
import type { Strided } from "../storage";
import { type Gemm, runGemm, type Side, STYLES } from "../webgpu/gemm";
import { declareVariants } from "../webgpu/variants";
import { runFormula } from "./formula";

/** All four have rank 4: two batch dimensions, then rows and columns. `out` is contiguous. */
export interface Product {
  left: Strided;
  right: Strided;
  addend: Strided | null;
  out: Strided;
}

/** Multiply-adds that the CPU does in the time of one elementwise step. */
export const MULTIPLY_ADDS_PER_STEP = 32;

const batchAt = (name: string): string =>
  `batch / p.minor * p.${name}_step0 + batch % p.minor * p.${name}_step1`;

function side(name: string, lineDim: number, kDim: number, alongK: boolean): Side {
  const step = (dim: number): string => `p.${name}_step${dim}`;
  const [near, far] = alongK ? [kDim, lineDim] : [lineDim, kDim];
  return {
    alongK,
    line: `return vec4i(${batchAt(name)} + line * ${step(lineDim)});`,
    step: `return vec4i(k * ${step(kDim)});`,
    load: `return ${name}(line.x + step.x);`,
    fours: {
      tensor: name,
      when: `${step(near)} == 1 && ((p.${name}_offset | ${[0, 1, far].map(step).join(" | ")}) & 3) == 0`,
      load: `return ${name}4(line.x + step.x);`,
    },
  };
}

const matmulVariant = declareVariants("matmul", STYLES);

function asGemm({ left, right, addend, out }: Product): Gemm {
  const [major, minor, m, n] = out.shape;
  const [leftAlongK, rightAlongK] = [left.strides[2] !== 1, right.strides[3] !== 1];
  return {
    name: "matmul",
    variant: `${+leftAlongK}${+rightAlongK}`,
    sizes: { m, n, k: left.shape[3], batches: major * minor },
    integers: {
      minor,
      lhs_step: left.strides,
      rhs_step: right.strides,
      addend_step: (addend ?? out).strides,
    },
    countsAs: matmulVariant,
    describe: () => ({
      a: side("lhs", 2, 3, leftAlongK),
      b: side("rhs", 3, 2, rightAlongK),
      rowAt: "(batch * p.m + m) * p.n",
      columnAt: "n",
      addend: addend ? `addend(${batchAt("addend")} + m * p.addend_step2 + n * p.addend_step3)` : undefined,
    }),
  };
}

function onGpu(operands: Product): void {
  const { left: lhs, right: rhs, addend, out } = operands;
  runGemm(addend ? { lhs, rhs, addend } : { lhs, rhs }, out, [], () => asGemm(operands));
}

const DOT = parse("sum(left * right)");
const DOT_PLUS = parse("sum(left * right) + addend");

function withAxis(operand: Strided, at: number): Strided {
  const { storage, dtype, offset, shape, strides } = operand;
  return { storage, dtype, offset, shape: shape.toSpliced(at, 0, 1), strides: strides.toSpliced(at, 0, 0) };
}

/** The definition, for every dtype and either back end. */
function asReduction({ left, right, addend, out }: Product): void {
  const inputs = [withAxis(left, 4), withAxis(right, 2)];
  runFormula({
    formula: addend ? DOT_PLUS : DOT,
    inputs: addend ? [...inputs, withAxis(addend, 3)] : inputs,
    outputNames: ["result"],
    outputs: [withAxis(out, 3)],
    shape: out.shape.toSpliced(3, 0, left.shape[3]),
    dims: [3],
    compute: out.dtype,
  });
}

export function multiply(operands: Product): void {
  const { left, right, addend, out } = operands;
  if (isMeta(out)) return;
  const work = (product(out.shape) * left.shape[3]) / MULTIPLY_ADDS_PER_STEP;
  const inputs = addend ? [left, right, addend] : [left, right];
  if (work > 0 && isFloating(out.dtype) && runsOnGpu(work, inputs, [out])) onGpu(operands);
  else if (work > 0 && isFloating(out.dtype)) repeatable(operands, unprepared, multiplyOnCpu);
  else asReduction(operands);
}
