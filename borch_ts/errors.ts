/** Errors that users can meet. Each `name` is the Python exception that stands for it. */

export class TorchError extends Error {}

export class RuntimeError extends TorchError {
  override name = "RuntimeError";
}

export class IndexError extends TorchError {
  override name = "IndexError";
}

export class ValueError extends TorchError {
  override name = "ValueError";
}

export class ArgumentError extends TorchError {
  override name = "TypeError";
}

export class OverflowError extends TorchError {
  override name = "OverflowError";
}

export class AssertionError extends TorchError {
  override name = "AssertionError";
}

export class NotImplementedError extends TorchError {
  override name = "NotImplementedError";
}

export class OutOfMemoryError extends TorchError {
  override name = "OutOfMemoryError";
}

export class LinAlgError extends TorchError {
  override name = "LinAlgError";
}

export const hostRefused = (bytes: number): Error =>
  new OutOfMemoryError(`Out of memory: the browser refused to allocate ${bytes} bytes on the CPU.`);

export const noData = (): Error => new NotImplementedError("Cannot copy out of meta tensor; no data!");
