/**
 * Storages that show another storage's elements in another form, as `view(dtype)` and `conj()` do. A write
 * through either reaches the other, so both are written on the CPU for as long as both are in use.
 */

import { DTYPES, type DType, type HostArray } from "../dtype";
import { RuntimeError } from "../errors";
import { type Geometry, span } from "../shape";
import { BFLOAT16, wordsOf } from "./bfloat16";
import { type Pin, Storage } from "./storage";

type Range = readonly [start: number, end: number];
type Recoding = (from: HostArray, into: HostArray, start: number, end: number) => void;

/** How elements that are not the source's own bytes are made from them, and put back. */
interface Codec {
  decode: Recoding;
  encode: Recoding;
}

const negateOdd: Recoding = (from, into, start, end) => {
  for (let i = start; i < end; i++) into[i] = i & 1 ? -from[i] : from[i];
};

const CONJUGATE: Codec = { decode: negateOdd, encode: negateOdd };

/** The source is int32. */
const WIDENED: Codec = {
  decode(from, into, start, end) {
    const words = wordsOf(into);
    for (let i = start; i < end; i++) {
      words[2 * i] = from[i] as number;
      words[2 * i + 1] = (from[i] as number) >> 31;
    }
  },
  encode(from, into, start, end) {
    const words = wordsOf(from);
    for (let i = start; i < end; i++) {
      if (words[2 * i + 1] === words[2 * i] >> 31) continue;
      throw new RuntimeError(
        `${from[i]} does not fit the NumPy array whose memory this tensor shares: in a browser NumPy's default ` +
          "integer has 32 bits. Make the array with dtype=np.int64, or copy it with torch.tensor(array).",
      );
    }
    for (let i = start; i < end; i++) into[i] = words[2 * i];
  },
};

abstract class Alias implements Pin {
  readonly owner = this;

  constructor(readonly source: Storage) {
    source.retain().aliases++;
  }

  /** Whether nobody else can see the source. */
  get isAlone(): boolean {
    return this.source.refs === 1 && !this.source.isLent;
  }

  abstract view(part?: Geometry): HostArray;

  release(): void {
    this.source.aliases--;
    this.source.release();
  }
}

/** The source's very bytes. */
class Reinterpreted extends Alias {
  constructor(
    source: Storage,
    private readonly dtype: DType,
  ) {
    super(source);
  }

  view(): HostArray {
    const { buffer, byteOffset, byteLength } = this.source.host();
    const { array, bytes } = DTYPES[this.dtype];
    if (byteOffset % bytes === 0) return new array(buffer, byteOffset, Math.floor(byteLength / bytes));
    throw new RuntimeError(`this tensor's memory is not aligned for ${this.dtype}: view a clone() of it`);
  }

  willWrite(): void {
    this.source.hostForWrite();
  }
}

const unsettled = new Set<Recoded>();

/** A copy that is decoded whenever it is read, since NumPy writes unseen, and encoded after each op that writes it. */
class Recoded extends Alias {
  private readonly elements: HostArray;
  private written: Range | null = null;

  constructor(
    source: Storage,
    dtype: DType,
    readonly codec: Codec,
  ) {
    super(source);
    this.elements = new DTYPES[dtype].array(source.length);
  }

  view(part?: Geometry): HostArray {
    return this.decode(this.rangeOf(part));
  }

  willWrite(part?: Geometry): void {
    const [start, end] = this.rangeOf(part);
    const [first, last] = this.written ?? [start, end];
    const hull = [Math.min(start, first), Math.max(end, last)] as const;
    this.decode(hull);
    this.written = hull;
    unsettled.add(this);
  }

  settle(): void {
    const [start, end] = this.written as Range;
    this.written = null;
    unsettled.delete(this);
    this.codec.encode(this.elements, this.source.hostForWrite(), start, end);
  }

  override release(): void {
    if (this.written && !this.isAlone) this.settle();
    unsettled.delete(this);
    super.release();
  }

  private rangeOf(part?: Geometry): Range {
    return part ? [part.offset, part.offset + span(part.shape, part.strides)] : [0, this.elements.length];
  }

  private decode([start, end]: Range): HostArray {
    const [first, last] = this.written ?? [end, end];
    const from = this.source.host();
    this.codec.decode(from, this.elements, start, Math.min(end, first));
    this.codec.decode(from, this.elements, Math.max(start, last), end);
    return this.elements;
  }
}

/** Passes on what the last op wrote through aliases. */
export function settleAliases(): void {
  if (unsettled.size > 0) for (const alias of unsettled) alias.settle();
}

function recoded(source: Storage, dtype: DType, codec: Codec): Storage {
  const storage = new Storage(dtype, source.length);
  storage.adopt(new Recoded(source, dtype, codec));
  return storage;
}

/** A storage whose CPU copy is byte for byte what `storage` would be in a file. */
function withPlainBytes(storage: Storage): Storage {
  const elements = storage.host();
  if (storage.pin instanceof Reinterpreted) return storage.pin.source;
  if (storage.dtype !== "bfloat16") return storage;
  if (storage.pin instanceof Recoded) return storage.pin.source;
  const bits = new Storage("int16", storage.length);
  BFLOAT16.encode(elements, bits.hostForWrite(), 0, storage.length);
  storage.adopt(new Recoded(bits, "bfloat16", BFLOAT16));
  return bits;
}

/** The bytes of `storage` as elements of `dtype`. Like the others, this throws `NeedsRead` if it must. */
export function reinterpreted(storage: Storage, dtype: DType): Storage {
  if (dtype === "bfloat16") return recoded(reinterpreted(storage, "int16"), dtype, BFLOAT16);
  const source = withPlainBytes(storage);
  if (source.dtype === dtype) return source;
  const alias = new Storage(dtype, Math.floor(source.bytes / DTYPES[dtype].bytes));
  alias.adopt(new Reinterpreted(source, dtype));
  return alias;
}

/** Pairs of real and imaginary parts, with the latter negated. */
export function conjugated(storage: Storage): Storage {
  if (storage.pin instanceof Recoded && storage.pin.codec === CONJUGATE) return storage.pin.source;
  storage.host();
  const alias = recoded(storage, storage.dtype, CONJUGATE);
  alias.isConjugate = !storage.isConjugate;
  return alias;
}

/** An int32 storage as int64. */
export const widened = (storage: Storage): Storage => recoded(storage, "int64", WIDENED);

/** The storage that stands for the place in memory. A conjugate has its own, or a checkpoint would take it for its source. */
export function rootOf(storage: Storage): Storage {
  const { pin } = storage;
  const isConjugate = pin instanceof Recoded && pin.codec === CONJUGATE;
  return pin instanceof Alias && !isConjugate ? rootOf(pin.source) : storage;
}

/** Where NumPy can find the elements of `storage`, or null if they lie nowhere as they are. */
export function homeOf(storage: Storage): { storage: Storage; isNarrower: boolean } | null {
  storage.review();
  const { pin } = storage;
  if (!(pin instanceof Alias)) return { storage, isNarrower: false };
  if (pin instanceof Recoded) return pin.codec === WIDENED ? { storage: pin.source, isNarrower: true } : null;
  const home = homeOf(pin.source);
  return home?.isNarrower ? null : home;
}
