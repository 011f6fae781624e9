/** The user's files as the kernel has them: `/drive`. */

import type { DriveAddress } from "../../protocol";
import { Disk } from "../../store/disk";
import { Store } from "../../store/store";
import { Calls } from "./calls";
import type { Emscripten } from "./emscripten";
import { errnoOf } from "./emscripten";
import { Failures } from "./failures";
import { Locks } from "./locks";
import { Mappings } from "./mappings";
import { MOUNT, Mount } from "./mount";
import { type Syscall, Syscalls } from "./syscalls";

/** What Pyodide hands to Emscripten, which then makes its module of that same object. */
export interface Settings {
  instantiateWasm(
    imports: { env: Record<string, Syscall> },
    done: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
  ): unknown;
}

export class KernelDrive {
  private readonly calls = new Calls();
  private module!: Emscripten;
  private syscalls!: Syscalls;
  private mappings?: Mappings;
  private locks?: Locks;
  private mount?: Mount;
  private failures?: Failures;

  /** `onWaited` is told whenever Python has been suspended in a file call. */
  constructor(private readonly onWaited: () => void) {}

  /** System calls can be replaced only before Python starts. */
  prepare(settings: Settings): void {
    this.module = settings as unknown as Emscripten;
    this.syscalls = new Syscalls(this.calls, this.module, this.onWaited);
    const instantiate = settings.instantiateWasm;
    settings.instantiateWasm = (imports, done) => {
      for (const name of ["_msync_js", "_munmap_js"]) {
        const sync = (address: number | bigint): number =>
          this.mappings?.msync(Number(address) >>> 0, name === "_munmap_js") ?? 0;
        imports.env[name] = Object.assign(sync, { sig: imports.env[name].sig });
      }
      const stock = imports.env.__syscall_fcntl64;
      const fcntl = (descriptor: number | bigint, command: number | bigint, rest: number | bigint): number =>
        this.locks?.fcntl(Number(descriptor), Number(command), Number(rest) >>> 0) ??
        stock(descriptor, command, rest);
      imports.env.__syscall_fcntl64 = Object.assign(fcntl, { sig: stock.sig });
      this.syscalls.intercept(imports.env);
      return instantiate(imports, (instance, module) => {
        this.syscalls.connect(instance.exports);
        done(instance, module);
      });
    };
  }

  /** Python starts in the first of `folders` that exists. `print` gets what an errno cannot say. */
  async open(address: DriveAddress, folders: string[], print: (text: string) => void): Promise<void> {
    const store = await Store.open(address.storeName);
    this.failures = new Failures(store, print);
    this.mount = new Mount(this.module, this.calls, new Disk(store, address.shippedUrl), this.failures);
    this.mappings = new Mappings(this.module, this.calls);
    this.locks = new Locks(
      this.module,
      this.calls,
      () => this.mount?.refresh(),
      (reason) => this.failures?.explain(reason),
    );
    this.syscalls.holdBackTasks();
    for (const folder of [...folders, ""])
      if (await this.succeeds(() => this.module.FS.chdir(`${MOUNT}/${folder}`))) return;
  }

  async beginCell(): Promise<void> {
    this.mount?.refresh();
    await this.succeeds(() => this.mappings?.syncAll());
  }

  /** Waits until all that was written is stored, and returns what was not. */
  async settle(): Promise<string[]> {
    await this.succeeds(() => this.mappings?.syncAll());
    await this.mount?.settle();
    return this.failures?.take() ?? [];
  }

  private async succeeds(fileCalls: () => void): Promise<boolean> {
    try {
      await this.calls.run(fileCalls);
      return true;
    } catch (error) {
      if (errnoOf(error) === undefined) throw error;
      return false;
    }
  }
}
