/** Everything on which a call's work may depend, but for the values of its tensors, as a list of integers. */

import { autocast, gradMode, inferenceTensors } from "../autograd/mode";
import type { Layout } from "../autograd/node";
import type { Saved } from "../autograd/saved";
import { Memo } from "../backend/memo";
import { isMeta, meta } from "../backend/meta";
import { placement, recencyClass } from "../backend/placement";
import type { Storage } from "../backend/storage";
import { gpuIfAny } from "../backend/webgpu/device/gpu";
import { DTYPES, type DType, defaults, isComplex } from "../dtype";
import { Tensor } from "../tensor";

/** What a call takes that has a storage. A recipe names them by their order in the key. */
export type Operand = Tensor | Saved;

/** Each item of a key starts with its kind, so that no two calls spell the same list. */
const [TENSOR, OFFSET, SAVED, KINSHIP, INT, DOUBLE, WORD, KIND_BITS] = [0, 1, 2, 3, 4, 5, 6, 3];

/** Each operand is compared with all before it. */
const MOST_OPERANDS = 32;

const fitsInt = (value: number): boolean => (value | 0) === value;
const codeOf = (dtype: DType): number => (dtype === "float32" ? 0 : DTYPES[dtype].code.charCodeAt(0));

const signatures = new Memo<number>(16_384);
let signatureCount = 0;

/** A number that stands for the tensor's dtype and layout, and the length of its storage, or -1. */
export function signatureOf(tensor: Tensor): number {
  if (tensor.signature !== 0) return tensor.signature;
  const { dtype, shape, strides, storage } = tensor;
  const fits = fitsInt(storage.length) && shape.every(fitsInt) && strides.every(fitsInt);
  if (!fits || isComplex(dtype) || isMeta(tensor) || !fitsInt(signatureCount + 1)) return -1;
  signatures.begin(codeOf(dtype)).add(storage.length).addList(shape).addList(strides);
  tensor.signature = signatures.find() ?? signatures.keep(++signatureCount);
  return tensor.signature;
}

/** Which copies are valid, or -1 if the elements are shared with NumPy or with another storage. */
export function residenceOf(storage: Storage): number {
  if (storage.pin !== null || storage.aliases > 0 || storage.isConjugate) return -1;
  return (storage.hostValid ? 1 : 0) | (storage.gpuValid ? 2 : 0);
}

function kinshipOf(a: Operand, b: Operand): number {
  const shared = (a.storage === b.storage ? 1 : 0) | (a.version === b.version ? 2 : 0);
  if (!(a instanceof Tensor && b instanceof Tensor)) return shared;
  const bases = (a.base === b ? 8 : 0) | (b.base === a ? 16 : 0) | (a.base === b.base ? 32 : 0);
  return shared | (a === b ? 4 : 0) | bases;
}

const modes = (): number =>
  (gradMode.enabled ? 1 : 0) |
  (gradMode.inference ? 2 : 0) |
  (inferenceTensors.exist ? 4 : 0) |
  (placement.deterministic ? 8 : 0) |
  (placement.mode === "auto" ? 0 : placement.mode === "cpu" ? 16 : 32) |
  (gpuIfAny()?.stream.faults.hasChecks ? 64 : 0) |
  (recencyClass() << 7) |
  (codeOf(defaults.dtype) << 9) |
  (autocast.dtype ? (codeOf(autocast.dtype) + 1) << 16 : 0) |
  (meta.isDefault ? 1 << 28 : 0);

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);

let siteCount = 0;

/** A number for some code whose calls are looked up, such as an op or the derivative of one call of it. */
export const newSite = (): number => (fitsInt(siteCount + 1) ? ++siteCount : 0);

/** Spells one call at a time. A method that returns false has met something that no key can describe. */
export class Key {
  operands: Operand[] = [];

  constructor(private readonly memo: Memo<unknown>) {}

  begin(site: number): void {
    this.operands = [];
    this.memo.begin(site).add(modes());
  }

  /** The caller's own word, of up to 28 bits. What follows it must be evident from it. */
  word(value: number): void {
    this.memo.add((value << KIND_BITS) | WORD);
  }

  number(value: number): void {
    if (fitsInt(value) && !Object.is(value, -0)) {
      this.memo.add(INT).add(value);
      return;
    }
    double[0] = value;
    // The hash of a memo overlooks the top bits of an item, where the sign is.
    this.memo
      .add(((doubleWords[1] >>> 16) << KIND_BITS) | DOUBLE)
      .add(doubleWords[1])
      .add(doubleWords[0]);
  }

  layout({ dtype, shape }: Layout): void {
    this.word((shape.length << 8) | codeOf(dtype));
    for (let dim = 0; dim < shape.length; dim++) this.number(shape[dim]);
  }

  tensor(tensor: Tensor): boolean {
    const signature = signatureOf(tensor);
    const residence = residenceOf(tensor.storage);
    const { standing } = tensor;
    if ((signature | residence | standing) < 0 || !fitsInt(tensor.offset)) return false;
    this.memo.add((((standing << 2) | residence) << KIND_BITS) | TENSOR).add(signature);
    if (tensor.offset !== 0) this.memo.add(OFFSET).add(tensor.offset);
    return this.enter(tensor);
  }

  /** Its layout follows from the site of its node. */
  saved(saved: Saved): boolean {
    const residence = saved.isAsSaved ? residenceOf(saved.storage as Storage) : -1;
    if (residence < 0) return false;
    this.memo.add((residence << KIND_BITS) | SAVED);
    return this.enter(saved);
  }

  private enter(operand: Operand): boolean {
    const { operands } = this;
    const { storage, version } = operand;
    for (let i = 0; i < operands.length; i++) {
      // A view always has the counter of its base.
      if (operands[i].storage === storage || operands[i].version === version)
        this.memo.add((((i << 6) | kinshipOf(operands[i], operand)) << KIND_BITS) | KINSHIP);
    }
    return operands.push(operand) <= MOST_OPERANDS;
  }
}
