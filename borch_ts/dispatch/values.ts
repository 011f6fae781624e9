/** Argument values that JavaScript has no literal for. */

/** Python's `start:stop:step`, whose parts may be null, integers or one-element tensors. */
export class Slice {
  constructor(
    readonly start: unknown = null,
    readonly stop: unknown = null,
    readonly step: unknown = null,
  ) {}
}

export const ELLIPSIS = Symbol("...");

/** Bytes that the caller owns. The view must be asked for on every use, as memory may have grown. */
export class Memory {
  constructor(readonly bytes: () => Uint8Array) {}
}

/** A caller's object that no op accepts, known by its type's name so that the error can say it. */
export class Opaque {
  constructor(readonly typeName: string) {}
}
