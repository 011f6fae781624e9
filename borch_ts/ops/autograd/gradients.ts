/** A tensor's place in the graph, and the entry points of the backward pass. */

import { backwardPass } from "../../autograd/engine";
import { anomalyMode, autocast, gradMode, inferenceTensors } from "../../autograd/mode";
import type { Edge, Gradients } from "../../autograd/node";
import { isMeta, withMeta } from "../../backend/meta";
import { beginRound } from "../../backend/webgpu/steering";
import { op } from "../../dispatch";
import { DTYPES, isComplex, isIntegral } from "../../dtype";
import { RuntimeError } from "../../errors";
import { sameShape, showShape } from "../../shape";
import type { Task } from "../../task";
import type { Tensor } from "../../tensor";
import { deviceOf } from "../structure/inspection";

export const requiresGrad = op(
  "property.requiresGrad(input: Tensor) -> bool",
  "Whether gradients flow to this tensor.",
).composite((input) => input.requiresGrad);

export const requiresGrad_ = op(
  "Tensor.requiresGrad_(input: Tensor, requires_grad: bool = True)",
  "Asks for this leaf's gradient, or stops asking.",
).composite((input, wanted) => {
  if (wanted && isIntegral(input.dtype))
    throw new RuntimeError("only Tensors of floating point dtype can require gradients");
  if (wanted && input.inference && !gradMode.inference)
    throw new RuntimeError(
      "Setting requires_grad=True on inference tensor outside InferenceMode is not allowed.",
    );
  if (!wanted && input.origin) {
    throw new RuntimeError(
      "you can only change requires_grad flags of leaf variables. If you want to use a computed variable in a " +
        "subgraph that doesn't require differentiation use var_no_grad = var.detach().",
    );
  }
  input.requiresGrad = wanted;
  return input;
});

export const isLeaf = op(
  "property.isLeaf(input: Tensor) -> bool",
  "Whether no recorded op made this tensor.",
).composite((input) => input.origin === null);

export const gradOf = op(
  "runtime.gradOf(input: Tensor, known: Tensor?) -> Tensor?",
  "`input.grad`. The caller's `known` object is reused if it is that tensor.",
).composite((input) => input.grad);

export const setGrad = op(
  "runtime.setGrad(input: Tensor, grad: Tensor?) -> None",
  "Sets `input.grad`.",
).composite((input, grad) => {
  if (grad === input) throw new RuntimeError("can't assign Variable as its own grad");
  if (grad && grad.dtype !== input.dtype) {
    throw new RuntimeError(
      `attempting to assign a gradient with dtype '${DTYPES[grad.dtype].cType}' to a tensor with grad_dtype '${DTYPES[input.dtype].cType}'.`,
    );
  }
  if (grad && isMeta(grad) !== isMeta(input)) {
    throw new RuntimeError(
      `attempting to assign a gradient with device type '${deviceOf(grad)}' to a tensor with device type '${deviceOf(input)}'. ` +
        "Please ensure that the gradient and the tensor are on the same device",
    );
  }
  if (grad && !sameShape(grad.shape, input.shape)) {
    throw new RuntimeError(
      `attempting to assign a gradient of size '${showShape(grad.shape)}' to a tensor of size '${showShape(input.shape)}'. ` +
        "Please ensure that the gradient and the tensor are the same size",
    );
  }
  input.grad = grad;
});

export const detach = op("detach(input: Tensor)", "The same elements, outside the graph.").composite(
  (input) => {
    const alias = input.over(input);
    if (alias.inference && !gradMode.inference) alias.inference = "detached";
    return alias;
  },
);

export const detach_ = op(
  "detach_(input: Tensor)",
  "Makes this tensor a leaf that needs no gradient.",
).composite((input) => {
  if (input.base) throw new RuntimeError("Can't detach views in-place. Use detach() instead.");
  input.origin = null;
  input.requiresGrad = input.retainsGradient = false;
  return input;
});

export const versionOf = op(
  "runtime.versionOf(input: Tensor) -> int",
  "How often the elements have been written in place.",
).composite((input) => input.version.writes);

export const isInference = op(
  "isInference(input: Tensor) -> bool",
  "Whether it was made under `inference_mode`.",
).composite((input) => input.inference !== null);

export const baseOf = op(
  "runtime.baseOf(input: Tensor, known: Tensor[]) -> Tensor?",
  "The tensor that `input` is a view of. One of the caller's `known` objects is reused if it is that tensor.",
).composite((input) => input.base);

export const data = op(
  "runtime.data(input: Tensor)",
  "As `detach`, and autograd does not see writes through it.",
).composite((input) => {
  const alias = detach(input);
  alias.version = { writes: 0 };
  return alias;
});

export const isGradEnabled = op("torch.isGradEnabled() -> bool", "Whether ops are being recorded.").composite(
  () => gradMode.enabled,
);

export const swapGradMode = op(
  "runtime.swapGradMode(enabled: bool) -> bool",
  "Sets the mode and returns the old one.",
).composite((enabled) => {
  const before = gradMode.enabled;
  gradMode.enabled = enabled;
  return before;
});

export const isInferenceModeEnabled = op(
  "torch.isInferenceModeEnabled() -> bool",
  "Whether this runs under `inference_mode`.",
).composite(() => gradMode.inference);

export const swapInferenceMode = op(
  "runtime.swapInferenceMode(enabled: bool) -> bool",
  "Sets the mode and returns the old one.",
).composite((enabled) => {
  const before = gradMode.inference;
  gradMode.inference = enabled;
  inferenceTensors.exist ||= enabled;
  return before;
});

export const autocastDtype = op(
  "runtime.autocastDtype() -> str?",
  "The name of the dtype in which products run, under `autocast`.",
).composite(() => autocast.dtype);

export const setAutocastDtype = op(
  "runtime.setAutocastDtype(dtype: dtype?) -> None",
  "Turns `autocast` on, or with None off.",
).composite((dtype) => {
  autocast.dtype = dtype;
});

export const swapAnomalyMode = op(
  "runtime.swapAnomalyMode(enabled: bool?) -> bool",
  "Returns whether backward passes look for NaNs, and sets that unless `enabled` is None.",
).composite((enabled) => {
  const before = anomalyMode.enabled;
  anomalyMode.enabled = enabled ?? before;
  return before;
});

function rootOf(output: Tensor, index: number): Edge {
  if (output.edge) return output.edge;
  throw new RuntimeError(`element ${index} of tensors does not require grad and does not have a grad_fn`);
}

function seedFor(output: Tensor, given: Tensor | null | undefined, index: number): Tensor {
  if (given && !sameShape(given.shape, output.shape)) {
    throw new RuntimeError(
      `Mismatch in shape: grad_output[${index}] has a shape of torch.Size(${showShape(given.shape)}) and ` +
        `output[${index}] has a shape of torch.Size(${showShape(output.shape)}).`,
    );
  }
  if (given && isMeta(given) !== isMeta(output))
    throw new RuntimeError(
      `invalid gradient at index ${index} - expected device ${deviceOf(output)} but got ${deviceOf(given)}`,
    );
  if (given) return given;
  if (output.count !== 1) throw new RuntimeError("grad can be implicitly created only for scalar outputs");
  if (isComplex(output.dtype))
    throw new RuntimeError(
      `grad can be implicitly created only for real scalar outputs but got torch.${output.dtype}`,
    );
  return withMeta(isMeta(output), () => output.newOnes(output.shape));
}

function targetOf(input: Tensor): Edge {
  if (input.edge) return input.edge;
  throw new RuntimeError("One of the differentiated Tensors does not require grad");
}

function* runPass(
  outputs: Tensor[],
  seeds: Gradients,
  inputs: Tensor[] | null,
  retainGraph: boolean,
  createGraph: boolean,
  capture: boolean,
): Task<Gradients> {
  if (inputs?.length === 0)
    throw new RuntimeError("`inputs` argument to `backward()` or `grad()` cannot be empty.");
  if (seeds.length > 0 && seeds.length !== outputs.length)
    throw new RuntimeError(`got ${outputs.length} tensors and ${seeds.length} gradients`);
  const roots = outputs.map(rootOf);
  const starts = outputs.map((output, i) => seedFor(output, seeds[i], i));
  const targets = inputs?.map(targetOf) ?? null;
  if (!capture) for (const input of inputs ?? []) retainGrad(input);
  beginRound();
  return roots.length === 0
    ? []
    : yield* backwardPass(roots, starts, { retainGraph, createGraph, targets, capture });
}

export const differentiate = op(
  "runtime.differentiate(outputs: Tensor[], seeds: Tensor?[], inputs: Tensor[]?, retain_graph: bool, create_graph: bool, capture: bool) -> Tensor?[]",
  "Runs a backward pass. With `capture` it returns the gradients of `inputs` and leaves `.grad` alone.",
).task(runPass);

export const backward = op(
  "Tensor.backward(input: Tensor, gradient: Tensor? = None, retain_graph: bool? = None, create_graph: bool = False, inputs: any = None) -> None",
  "Adds this tensor's gradient with respect to each leaf to that leaf's `.grad`.",
).task(function* (input, gradient, retainGraph, createGraph, inputs) {
  const leaves = inputs === null ? null : ([inputs].flat() as Tensor[]);
  yield* runPass([input], [gradient], leaves, retainGraph ?? createGraph, createGraph, false);
});

export const retainGrad = op(
  "Tensor.retainGrad(input: Tensor) -> None",
  "Keeps `.grad` for a tensor that is not a leaf.",
).composite((input) => {
  if (!input.requiresGrad) throw new RuntimeError("can't retain_grad on Tensor that has requires_grad=False");
  const { origin } = input;
  if (origin && !input.retainsGradient) {
    input.retainsGradient = true;
    origin.node.retainFor(input, origin.index);
  }
});

export const retainsGrad = op(
  "property.retainsGrad(input: Tensor) -> bool",
  "Whether `retain_grad` was called.",
).composite((input) => input.retainsGradient);
