/** `fcntl`'s locks on the drive's files. SQLite relies on them, and Emscripten grants every one. */

import { say } from "../../say";
import { type Range, Ranges } from "../../store/ranges";
import type { Calls } from "./calls";
import { type Emscripten, errnoOf } from "./emscripten";
import { isSharedMemory } from "./mappings";
import type { DriveStream } from "./mount";
import type { OpenFile } from "./open-file";

const [F_GETLK, F_SETLK, F_SETLKW] = [12, 13, 14];
/** By the value of `l_type`. */
const KINDS: Range["kind"][] = ["shared", "exclusive", "free"];
/** Where `struct flock` has its members. */
const FLOCK = { type: 0, whence: 2, start: 8, length: 16 };
const END = Number.MAX_SAFE_INTEGER;
const RETRY_MILLISECONDS = 50;

export class Locks {
  private readonly ranges = new Ranges();

  /** `refresh` makes the kernel look again at files, which the last holder of a lock may just have written. */
  constructor(
    private readonly module: Emscripten,
    private readonly calls: Calls,
    private readonly refresh: () => void,
    private readonly explain: (reason: string) => void,
  ) {}

  /** As the system call, or undefined if that is not about a lock on the drive. Plain http:// has no locks. */
  fcntl(descriptor: number, command: number, argumentsAddress: number): number | undefined {
    const stream: DriveStream | null = this.module.FS.getStream(descriptor);
    if (!stream?.file || !navigator.locks || ![F_GETLK, F_SETLK, F_SETLKW].includes(command))
      return undefined;
    const { file } = stream;
    const { buffer } = this.module.HEAPU8;
    const flock = new DataView(buffer, new DataView(buffer).getUint32(argumentsAddress, true));
    const { EINVAL, EAGAIN, ENOLCK } = this.module.ERRNO_CODES;
    try {
      const wanted = this.rangeIn(flock, stream);
      if (!wanted.kind || wanted.start < 0) return -EINVAL;
      if (command !== F_GETLK) return this.calls.ask(() => this.set(file, wanted, command)) ? 0 : -EAGAIN;
      const obstacle = this.calls.ask(() => this.calls.wait(() => this.ranges.obstacle(file.id, wanted)));
      if (obstacle && isSharedMemory(stream))
        this.explain(say("Another kernel has this database open, and in WAL mode only one at a time can."));
      describe(obstacle ?? { ...wanted, kind: "free" }, flock);
      return 0;
    } catch (error) {
      if (this.calls.isGivingUp) throw error;
      return -(errnoOf(error) ?? ENOLCK);
    }
  }

  private rangeIn(flock: DataView, stream: DriveStream): Range {
    const [offset, length] = [FLOCK.start, FLOCK.length].map((at) => Number(flock.getBigInt64(at, true)));
    const from = stream.stream_ops.llseek(stream, 0, flock.getInt16(FLOCK.whence, true)) + offset;
    const kind = KINDS[flock.getInt16(FLOCK.type, true)];
    return {
      start: Math.min(from, from + length),
      stop: length === 0 ? END : Math.max(from, from + length),
      kind: kind === "shared" && isSharedMemory(stream) ? "exclusive" : kind,
    };
  }

  private set(file: OpenFile, wanted: Range, command: number): boolean | Promise<boolean> {
    if (wanted.kind === "free" && !this.calls.canWait) {
      void this.ranges.set(file.id, wanted, file.written);
      return true;
    }
    return this.calls.wait(async () => {
      while (!(await this.ranges.set(file.id, wanted, file.written))) {
        if (command !== F_SETLKW) return false;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
      file.onClose = () => void this.ranges.set(file.id, { start: 0, stop: END, kind: "free" }, file.written);
      if (wanted.kind !== "free") this.refresh();
      return true;
    });
  }
}

function describe({ start, stop, kind }: Range, flock: DataView): void {
  flock.setInt16(FLOCK.type, KINDS.indexOf(kind), true);
  flock.setInt16(FLOCK.whence, 0, true);
  flock.setBigInt64(FLOCK.start, BigInt(start), true);
  flock.setBigInt64(FLOCK.length, BigInt(stop === END ? 0 : stop - start), true);
}
