/** Collects what goes wrong on the GPU, which reports late, so that the next read can raise it. */

import { OutOfMemoryError, RuntimeError } from "../../../errors";
import type { Fault } from "../../formula/call";

/** A kernel that fails a check writes the check's ticket and the offending value here. */
export const FLAG_BYTES = 8;

export interface Check {
  readonly fault: Fault;
  /** Told if this check or an earlier one fails, since the flag can name only the first. */
  onFailure?(error: Error): void;
}

export const checksIssued = { count: 0, latest: null as Check | null };

export class Faults {
  readonly flag: GPUBuffer;
  /** Told when the device is lost, so that no wait outlasts it. */
  private readonly waiters = new Set<(error: Error) => void>();
  private lost: Error | null = null;
  private checks: Check[] = [];
  private rejection: string | null = null;

  constructor(private readonly device: GPUDevice) {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    this.flag = device.createBuffer({ size: FLAG_BYTES, usage });
    this.openScopes();
    void device.lost.then(({ message }) => {
      this.lost = new RuntimeError(
        `The GPU device was lost (${message.trim() || "no reason given"}), and the tensors on it with it. ` +
          "Restart the kernel to get a new one.",
      );
      for (const reject of this.waiters) reject(this.lost);
    });
  }

  /** Makes the next read raise. */
  reject(reason: string): void {
    this.rejection ??= reason;
  }

  /** The number by which a kernel names `fault` in the flag. Zero means that nothing failed. */
  ticket(fault: Fault): number {
    checksIssued.count++;
    checksIssued.latest = { fault };
    return this.checks.push(checksIssued.latest);
  }

  /** Hands over the checks issued so far; the caller reads the flag for them and clears it. */
  takeChecks(): Check[] {
    return this.checks.splice(0);
  }

  /** The error for a flag that names `ticket`, of the checks that were `taken`. */
  refuse(taken: Check[], ticket: number, value: number): Error {
    const error = taken[ticket - 1].fault(value);
    for (const check of taken.slice(ticket - 1)) check.onFailure?.(error);
    return error;
  }

  get hasChecks(): boolean {
    return this.checks.length > 0;
  }

  get isLost(): boolean {
    return this.lost !== null;
  }

  raiseIfLost(): void {
    if (this.lost) throw this.lost;
  }

  /** Waits for `work`, and rejects with the first thing that went wrong since the last call. */
  async guard(work: Promise<unknown>): Promise<void> {
    const scopes = [this.device.popErrorScope(), this.device.popErrorScope()];
    const { rejection } = this;
    this.rejection = null;
    this.openScopes();
    const { promise: loss, reject } = Promise.withResolvers<never>();
    this.waiters.add(reject);
    const [done, invalid, memory] = await Promise.race([Promise.allSettled([work, ...scopes]), loss]).finally(
      () => this.waiters.delete(reject),
    );
    this.raiseIfLost();
    if (memory.status === "fulfilled" && memory.value) {
      throw new OutOfMemoryError(
        "GPU out of memory: an earlier op could not allocate, so its results are missing.",
      );
    }
    const refusal = (invalid.status === "fulfilled" && invalid.value?.message) || rejection;
    if (refusal) throw new RuntimeError(`WebGPU rejected an earlier op: ${refusal}`);
    if (done.status === "rejected") {
      throw new RuntimeError(
        "The GPU device was lost while it was being read. Restart the kernel to get a new one.",
      );
    }
  }

  /** Keeps from the next read whatever the device refuses of `requests`. */
  apart<T>(requests: () => T): T {
    this.openScopes();
    try {
      return requests();
    } finally {
      void Promise.allSettled([this.device.popErrorScope(), this.device.popErrorScope()]);
    }
  }

  private openScopes(): void {
    this.device.pushErrorScope("out-of-memory");
    this.device.pushErrorScope("validation");
  }
}
