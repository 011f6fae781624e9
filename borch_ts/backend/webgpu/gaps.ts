/** The gaps between a slab's seats hold whatever was there before, which a sum over several seats must not see. */

import { Storage, type Strided } from "../storage";
import { launch, main } from "./launch";
import { SEAT_ALIGNMENT, type Slab } from "./slabs";

const flat = (storage: Storage): Strided => ({
  storage,
  dtype: storage.dtype,
  shape: [storage.length],
  strides: [1],
  offset: 0,
});

export function zeroGaps({ seats, whole }: Slab): void {
  const starts = seats
    .slice(0, -1)
    .map(({ start, length }) => start + length)
    .filter((end) => end % SEAT_ALIGNMENT > 0);
  if (starts.length === 0) return;
  const gaps = Storage.of("int32", Int32Array.from(starts)).retain();
  try {
    launch({
      name: "zero_gaps",
      source: () =>
        main(
          SEAT_ALIGNMENT,
          `let start = gaps(group);
          if (start % ${SEAT_ALIGNMENT} + local < ${SEAT_ALIGNMENT}) { set_slab(start + local, 0.0); }`,
        ),
      inputs: { gaps: flat(gaps) },
      outputs: { slab: flat(whole) },
      groups: starts.length,
      work: starts.length * SEAT_ALIGNMENT,
      turns: 1,
    });
  } finally {
    gaps.release();
  }
}
