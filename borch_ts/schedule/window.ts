/** The kernels that are waiting, and the cache of what to do with each structure of them. */

import { Memo } from "../backend/memo";
import type { Storage } from "../backend/storage";
import { activeGpu } from "../backend/webgpu/device/gpu";
import type { PooledBuffer } from "../backend/webgpu/device/pool";
import type { Word } from "../backend/webgpu/program";
import type { Kernel } from "./kernel";
import { type Entry, type Step, scheduleOf } from "./steps";

const schedules = new Memo<readonly Step[]>(8192);

export class Window {
  /** Each storage is here once, at its `place`. */
  readonly storages: Storage[] = [];
  /** For each storage, the offset of its first use. The cache knows other uses only by their distance from it. */
  private readonly origins: number[] = [];
  private readonly kernels: Kernel[] = [];
  /** The places of all the kernels' operands, in order. */
  private readonly places: number[] = [];
  /** For the profiler, the op that queued each kernel. */
  private readonly ops: string[] = [];

  get length(): number {
    return this.kernels.length;
  }

  add(kernel: Kernel, storages: readonly Storage[]): void {
    for (let i = 0; i < storages.length; i++) {
      const storage = storages[i];
      if (storage.place < 0) {
        storage.place = this.storages.push(storage) - 1;
        this.origins.push(kernel.offsets[i]);
      }
      this.places.push(storage.place);
    }
    this.kernels.push(kernel);
    const { timer } = activeGpu().stream;
    if (timer) this.ops.push(timer.currentOp());
  }

  run(): void {
    const { storages, origins, kernels, places, ops } = this;
    const { stream } = activeGpu();
    try {
      for (const step of this.schedule()) {
        if (stream.timer) stream.timer.charged = ops[step.first];
        this.take(step);
      }
    } catch (error) {
      // The ops that queued this work have returned, so the next read has to tell.
      stream.faults.reject(String(error));
    }
    if (stream.timer) stream.timer.charged = null;
    for (let i = 0; i < storages.length; i++) storages[i].leaveQueue();
    // Setting a length calls into the engine, and gives up the list's room besides.
    while (storages.pop()) origins.pop();
    while (kernels.pop()) ops.pop();
    while (places.length > 0) places.pop();
  }

  private schedule(): readonly Step[] {
    const { storages, origins, kernels, places } = this;
    schedules.begin(kernels.length);
    let at = 0;
    for (const { routine, offsets } of kernels) {
      schedules.add(routine.id);
      for (const offset of offsets) schedules.add(places[at]).add(offset - origins[places[at++]]);
    }
    for (const { refs } of storages) schedules.add(refs > 0 ? 1 : 0);
    return schedules.find() ?? schedules.keep(this.plan());
  }

  private plan(): readonly Step[] {
    let at = 0;
    const entries = this.kernels.map(({ routine, offsets }, index): Entry => {
      const uses = offsets.map((offset) => {
        const place = this.places[at++];
        return { place, offset: offset - this.origins[place] };
      });
      return { index, routine, uses };
    });
    return scheduleOf(
      entries,
      this.storages.map(({ refs }) => refs > 0),
    );
  }

  private take({ run, uses, scalars, finished }: Step): void {
    const { storages, origins, kernels } = this;
    const buffers = new Array<PooledBuffer>(uses.length);
    const offsets = new Array<number>(uses.length);
    for (let i = 0; i < uses.length; i++) {
      const { place, offset } = uses[i];
      buffers[i] = storages[place].buffer();
      offsets[i] = origins[place] + offset;
    }
    const values = new Array<Word>(scalars.length);
    for (let i = 0; i < scalars.length; i++) {
      const { kernel, index, shift } = scalars[i];
      const value = kernels[kernel].scalars[index];
      values[i] = shift === 0 ? value : (value as number) + shift;
    }
    run(buffers, offsets, values, undefined);
    for (const place of finished) storages[place].leaveQueue();
  }
}
