/**
 * The one way from an op to the GPU. Formulas, and the product before them, wait here in a window until a kernel
 * of another kind or a read needs them. By then the caller has dropped its temporaries, which need never exist.
 *
 * Where a window ends depends on the program, and not on timing nor, large uploads apart, on sizes. So a loop
 * compiles nothing new.
 */

import type { Storage } from "../backend/storage";
import { activeGpu } from "../backend/webgpu/device/gpu";
import { isLarge } from "../backend/webgpu/device/pool";
import { tuning } from "../backend/webgpu/tuning";
import { spoil, trace } from "../trace";
import type { Kernel } from "./kernel";
import { Window } from "./window";

const LONGEST_WINDOW = 48;
/** What was uploaded keeps its memory until its kernels have run, though the caller has long dropped it. */
const MOST_UPLOADED_BYTES = 2 ** 26;

const waiting = new Window();
let uploadedBytes = 0;

/** How many kernels there have been, those that later fused or were dropped included. */
export const submitted = { count: 0 };

/** Hands all waiting kernels to the stream. It never throws, and never has to wait. */
export function flush(): void {
  spoil();
  uploadedBytes = 0;
  if (waiting.length > 0) waiting.run();
}

const lacksLargeBuffer = ({ gpuBytes, hasBuffer, refs }: Storage): boolean =>
  isLarge(gpuBytes) && !hasBuffer && refs > 0;

/** An allocation that may fail is confirmed now, so that the op which asked for it gets the error. */
function makeRoom(storages: readonly Storage[]): void {
  if (!storages.some((storage) => storage.place < 0 && lacksLargeBuffer(storage))) return;
  const owed = [...new Set([...waiting.storages, ...storages])].filter(lacksLargeBuffer);
  activeGpu().pool.expect(owed.map(({ gpuBytes }) => gpuBytes));
}

const needsUpload = ({ hostValid, gpuValid }: Storage): boolean => hostValid && !gpuValid;

const isFullFor = (storages: readonly Storage[]): boolean =>
  waiting.length >= LONGEST_WINDOW || (uploadedBytes > MOST_UPLOADED_BYTES && storages.some(needsUpload));

/** Queues `kernel` on `storages`, which the caller holds. If it has to wait, it throws before any effect. */
export function submit(kernel: Kernel, storages: readonly Storage[]): void {
  if (trace.current) trace.current.step(enqueue, kernel, storages);
  else enqueue(kernel, storages);
}

function enqueue(kernel: Kernel, storages: readonly Storage[]): void {
  const { routine, offsets } = kernel;
  const { kind } = routine.form;
  activeGpu().stream.faults.raiseIfLost();
  submitted.count++;
  // A check is issued at once, since the backward pass asks which have been.
  const waits = kind !== "opaque" && !kernel.fault && tuning.fusion;
  if (!waits || kind === "product" || isFullFor(storages)) flush();
  makeRoom(storages);
  for (let i = 0; i < storages.length; i++) {
    const storage = storages[i];
    if (!needsUpload(storage)) continue;
    // Kernels that are waiting need the values which an upload would replace.
    if (storage.place >= 0) flush();
    if (!storage.hasBuffer) uploadedBytes += storage.gpuBytes;
    const { shape, strides } = routine.layouts[i];
    storage.gpu({ shape, strides, offset: offsets[i] }, i < routine.outputs);
  }
  if (waits) waiting.add(kernel, storages);
  else routine.run(storages.map(bufferOf), offsets, kernel.scalars, kernel.fault);
  for (let i = 0; i < routine.outputs; i++) storages[i].wroteOnGpu();
}

const bufferOf = (storage: Storage) => storage.buffer();
