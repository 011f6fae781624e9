/** Layers for JavaScript callers: enough for an MLP and a CNN. After one seed they start as Python's do. */

import { dispose, keepAlive, tidy } from "./lifetime";
import * as ops from "./ops/index";
import type { Shape } from "./shape";
import { product } from "./shape";
import { Tensor } from "./tensor";

/** A subclass keeps its parameters and layers in fields, alone or in arrays, and writes `forward`. */
export abstract class Module {
  training = true;

  abstract forward(input: Tensor): Tensor;

  /** Runs `forward` and releases its temporaries. */
  call(input: Tensor): Tensor {
    return tidy(() => this.forward(input));
  }

  /** The tensors that need gradients, each once, in the order of the fields. */
  parameters(): Tensor[] {
    return this.tensors().filter(({ accumulator }) => accumulator !== null);
  }

  train(mode = true): this {
    this.training = mode;
    for (const member of this.members()) if (member instanceof Module) member.train(mode);
    return this;
  }

  eval(): this {
    return this.train(false);
  }

  /** Releases the parameters and buffers, which no scope does. */
  dispose(): void {
    this.tensors().forEach(dispose);
  }

  private members(): unknown[] {
    return Object.values(this).flat();
  }

  private tensors(): Tensor[] {
    const own = (member: unknown) =>
      member instanceof Module ? member.tensors() : member instanceof Tensor ? [member] : [];
    return [...new Set(this.members().flatMap(own))];
  }
}

/** Makes `values` a tensor to train: it gets gradients, and outlives every scope. */
export const parameter = (values: Tensor): Tensor => keepAlive(values.requiresGrad_());

/** A layer whose weight and bias start uniform, within one over the root of the inputs to each output. */
abstract class Affine extends Module {
  readonly weight: Tensor;
  readonly bias: Tensor | null;

  constructor(shape: Shape, hasBias: boolean) {
    super();
    const bound = 1 / Math.sqrt(product(shape.slice(1)));
    this.weight = parameter(ops.empty(shape).uniform_(-bound, bound));
    this.bias = hasBias ? parameter(ops.empty([shape[0]]).uniform_(-bound, bound)) : null;
  }
}

export class Linear extends Affine {
  constructor(inFeatures: number, outFeatures: number, { bias = true } = {}) {
    super([outFeatures, inFeatures], bias);
  }

  forward(input: Tensor): Tensor {
    return ops.linear(input, this.weight, this.bias);
  }
}

export class Conv2d extends Affine {
  private readonly stride: number;
  private readonly padding: number;

  constructor(
    inChannels: number,
    outChannels: number,
    kernelSize: number,
    { stride = 1, padding = 0, bias = true } = {},
  ) {
    super([outChannels, inChannels, kernelSize, kernelSize], bias);
    this.stride = stride;
    this.padding = padding;
  }

  forward(input: Tensor): Tensor {
    return ops.conv2d(input, this.weight, this.bias, this.stride, this.padding);
  }
}

export class BatchNorm2d extends Module {
  readonly weight: Tensor;
  readonly bias: Tensor;
  readonly runningMean: Tensor;
  readonly runningVar: Tensor;

  constructor(channels: number) {
    super();
    this.weight = parameter(ops.ones([channels]));
    this.bias = parameter(ops.zeros([channels]));
    this.runningMean = keepAlive(ops.zeros([channels]));
    this.runningVar = keepAlive(ops.ones([channels]));
  }

  forward(input: Tensor): Tensor {
    return ops.batchNorm(input, this.runningMean, this.runningVar, this.weight, this.bias, this.training);
  }
}

export class MaxPool2d extends Module {
  constructor(private readonly kernelSize: number) {
    super();
  }

  forward(input: Tensor): Tensor {
    return ops.maxPool2d(input, this.kernelSize) as Tensor;
  }
}

export class Dropout extends Module {
  constructor(private readonly p = 0.5) {
    super();
  }

  forward(input: Tensor): Tensor {
    return ops.dropout(input, this.p, this.training);
  }
}

export class Flatten extends Module {
  forward(input: Tensor): Tensor {
    return input.flatten(1);
  }
}

export class ReLU extends Module {
  forward(input: Tensor): Tensor {
    return input.relu();
  }
}

export class Tanh extends Module {
  forward(input: Tensor): Tensor {
    return input.tanh();
  }
}

export class Sigmoid extends Module {
  forward(input: Tensor): Tensor {
    return input.sigmoid();
  }
}

export class Sequential extends Module {
  readonly layers: Module[];

  constructor(...layers: Module[]) {
    super();
    this.layers = layers;
  }

  forward(input: Tensor): Tensor {
    return this.layers.reduce((value, layer) => layer.call(value), input);
  }
}
