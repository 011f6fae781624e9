/** Time by op: on the CPU as the ops are called, and on the GPU from the kernels that they dispatch. */

import { gpuIfAny } from "./backend/webgpu/device/gpu";
import { type KernelTime, KernelTimer } from "./backend/webgpu/device/timer";
import { flush } from "./schedule/queue";

export interface OpTime {
  op: string;
  calls: number;
  /** Spent in the op itself, without the ops that a backward pass ran inside it. */
  microseconds: number;
}

interface Frame {
  op: string;
  start: number;
  nested: number;
}

class Activity {
  private totals: Map<string, OpTime> | null = null;
  private frames: Frame[] = [];

  enter(op: string): void {
    if (this.totals) this.frames.push({ op, start: performance.now(), nested: 0 });
  }

  leave(): void {
    const frame = this.totals && this.frames.pop();
    if (!frame || !this.totals) return;
    const elapsed = performance.now() - frame.start;
    const total = this.totals.get(frame.op) ?? { op: frame.op, calls: 0, microseconds: 0 };
    total.calls++;
    total.microseconds += (elapsed - frame.nested) * 1000;
    this.totals.set(frame.op, total);
    if (this.frames.length > 0) this.frames[this.frames.length - 1].nested += elapsed;
  }

  start(): void {
    flush();
    this.totals = new Map();
    this.frames = [];
    const gpu = gpuIfAny();
    if (gpu) gpu.stream.timer = new KernelTimer(gpu.device, () => this.frames.at(-1)?.op ?? "");
  }

  async stop(): Promise<{ ops: OpTime[]; kernels: KernelTime[] }> {
    flush();
    const ops = [...(this.totals?.values() ?? [])];
    this.totals = null;
    const stream = gpuIfAny()?.stream;
    const timer = stream?.timer;
    if (!stream || !timer) return { ops, kernels: [] };
    stream.timer = null;
    await stream.finish();
    return { ops, kernels: await timer.collect() };
  }
}

export const activity = new Activity();
