import { Memo } from "../memo";

/** The numbers and switches that shape GPU work. */
export const tuning = {
  /** Off, each kernel is dispatched as it comes. Tests compare the two. */
  fusion: true,
  /** Off, every call runs the code of its op, however often it has been seen. */
  replay: true,
  /** Off, kernels do without subgroups though the adapter has them. */
  subgroups: true,
  /**
   * A batch is submitted at this many dispatches, so that the GPU works while the caller runs ahead. A short
   * step then has little left to do when it is read. Batches grow with the dispatches and the work since the last read.
   */
  firstBatch: 8,
  batchGrowth: 0.15,
  /**
   * Windows resets a GPU whose submission runs for 2 s. One is planned to take far less, since the guess at
   * a kernel's cost can be out by a factor of ten.
   */
  submitSeconds: 0.05,
  /** The most that the GPU's queue holds. The rest waits on our side, and is cut to size when its turn comes. */
  queueSeconds: 0.5,
  /** The most turns that a thread's loop takes in one dispatch. */
  longestLoop: 16_384,
  /** About as many threads as a large GPU runs at once. */
  enoughThreads: 131_072,
  /** A thread's share of a row beyond which a second dispatch pays for itself, and its share after that. */
  longShare: 128,
  splitShare: 32,
  /** Elements that a reducing thread loads in one turn of its loop. */
  unrolled: 4,
  /** Up to this many multiply-adds, a product's threads read memory for themselves. */
  smallProduct: 2 ** 24,
  /** Up to this many, its first step takes a slower shader that compiles sooner. */
  starterProduct: 2 ** 30,
  /** Unless it is 0, a product's `k` is split into about this many pieces, whatever its shape. */
  splits: 0,
  /** A kernel that has a candidate of this name uses it. */
  candidate: "",
  /** Whether candidates are compiled in the background and timed, on a GPU and on a software adapter. */
  tunes: true,
  tunesSoftware: false,
  /** The seconds that a kind of shape must have taken before its best candidate replaces a stand-in, and before timing. */
  worthCompiling: 0.002,
  worthTiming: 0.05,
  /** The steps below which a kernel's time is mostly that of being dispatched. */
  leastTimedWork: 2 ** 19,
  /** The most of the GPU's time that trials take. */
  tunerShare: 0.04,
  /** From this many elements on, a reduction across rows is bound by memory rather than by its latency. */
  bulkyFrom: 2 ** 21,
  /** Without gradients, up to this many queries each get a workgroup of their own. */
  fewQueries: 8,
  /** If not empty, the only tile of attention, as its fields in order. A software adapter compiles a small one sooner. */
  attentionTile: [] as number[],
  /** Attention's backward pass aims at this many workgroups, whose parts of a gradient take about these bytes at most. */
  attentionGroups: 256,
  attentionPartBytes: 2 ** 27,
  /** A convolution is summed directly up to this many channels in a group's result, terms in a sum, or pairs of channels. */
  directResults: 8,
  directTerms: 12,
  directPairs: 64,
  /** Winograd's transforms pay from this many channels on. Each transformed slab of a batch takes at most these bytes. */
  winogradFrom: 128,
  winogradBytes: 2 ** 25,
};

/** For tests and benchmarks, which try other values. A change drops the plans that were made with the old one. */
export const adjustableTuning = new Proxy(tuning, {
  set(target, name, value) {
    Memo.forgetAll();
    return Reflect.set(target, name, value);
  },
});
