/**
 * The sizes in which buffers are made, numbered upward. Small ones are rounded coarsely, so that a growing tensor
 * seldom needs a new buffer, and large ones finely, since they are where the memory goes.
 */

/** How many classes lie between a size and its double, of which small sizes use only some. */
export const DOUBLING = 16;

const UNIT = 256;

/** The least class that holds `bytes`. */
export function classOf(bytes: number): number {
  if (bytes <= UNIT) return 0;
  const units = Math.ceil(bytes / UNIT);
  const doublings = 31 - Math.clz32(units - 1);
  const exact = DOUBLING * (doublings - 1) + (((units * DOUBLING - 1) >> doublings) + 1);
  const step = bytes <= 2 ** 16 ? DOUBLING : bytes <= 2 ** 20 ? DOUBLING / 4 : 1;
  return (exact + step - 1) & -step;
}

export const bytesOf = (sizeClass: number): number =>
  UNIT * 2 ** Math.floor(sizeClass / DOUBLING) * (1 + (sizeClass % DOUBLING) / DOUBLING);
