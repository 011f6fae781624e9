/** All that the panel goes by: what the kernels report, and what the browser tells of the machine. */

import { ADAPTER_WANTED, isSoftware } from "../../../../borch_ts/backend/webgpu/device/adapter";
import type { Status } from "../../protocol";

/** What has been seen of Python while it ran. */
export interface Activity {
  /** By `performance.now()`. */
  lastRan: number;
  ranHidden: boolean;
  waitsASecond: number;
}

export interface Adapter extends Pick<GPUAdapterInfo, "vendor" | "architecture" | "description"> {
  isSoftware: boolean;
}

export interface Machine {
  adapter: Adapter | null;
  isSecure: boolean;
  userAgent: string;
  /** Null where the browser does not tell. */
  isOnBattery: boolean | null;
  /** The address's `?backend=`. */
  askedBackend: string | null;
}

export interface Situation extends Machine, Activity {
  kernels: Status[];
}

/** The Battery Status API, which only Chromium has. */
type WithBattery = Navigator & { getBattery?(): Promise<{ charging: boolean }> };

export async function lookAtMachine(): Promise<Machine> {
  const [adapter, battery] = await Promise.all([
    navigator.gpu?.requestAdapter(ADAPTER_WANTED).catch(() => null),
    // A frame's permissions can forbid it.
    (navigator as WithBattery).getBattery?.().catch(() => null),
  ]);
  const { vendor = "", architecture = "", description = "" } = adapter?.info ?? {};
  return {
    adapter: adapter ? { vendor, architecture, description, isSoftware: isSoftware(adapter.info) } : null,
    isSecure: isSecureContext,
    userAgent: navigator.userAgent,
    isOnBattery: battery ? !battery.charging : null,
    askedBackend: new URLSearchParams(location.search).get("backend"),
  };
}
