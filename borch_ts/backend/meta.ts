/** The `meta` device: storages with a length and no elements. Ops run as ever, and their kernels are left out. */

import { noData } from "../errors";
import { spoil } from "../trace";
import { Storage, type Strided } from "./storage";

export const meta = {
  /** Until a program names the device, no call need look for its tensors. */
  isInUse: false,
  /** Whether a tensor that is made from nothing goes there. */
  isDefault: false,
  /** Set while a call or a derivative runs there. All that it makes is then on meta. */
  isActive: false,
};

export class MetaStorage extends Storage {
  override get isMeta(): boolean {
    return true;
  }

  override retain(): this {
    this.refs++;
    return this;
  }

  override release(): void {
    this.refs--;
  }

  override host(): never {
    throw noData();
  }
}

export const isMeta = ({ storage }: Pick<Strided, "storage">): boolean => storage.isMeta;

export function withMeta<T>(isActive: boolean, body: () => T): T {
  const before = meta.isActive;
  if (isActive) spoil();
  meta.isActive = isActive;
  try {
    return body();
  } finally {
    meta.isActive = before;
  }
}
