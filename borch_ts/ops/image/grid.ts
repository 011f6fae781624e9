/** Where the pixels of a turned, shifted or sheared picture come from. */

import { computeAll, op, Position } from "../../dispatch";
import { Tensor } from "../../tensor";

const COORDINATE = "stored(stored(a * (column - middleColumn)) + stored(b * (row - middleRow))) + c";

export const pixelGrid = op(
  "runtime.pixelGrid(height: int, width: int, across: float[], down: float[], dtype: dtype)",
  "A grid of `a * x + b * y + c` for the `(a, b, c)` of each coordinate, with `x` and `y` measured from the centre.",
).composite((height, width, across, down, dtype) => {
  const [grid, shape] = [Tensor.allocate([height, width, 2], dtype), [height, width]];
  const places = {
    row: Position.along(shape, 0),
    column: Position.along(shape, 1),
    middleRow: (height - 1) / 2,
    middleColumn: (width - 1) / 2,
  };
  for (const [offset, [a, b, c]] of [across, down].entries()) {
    const result = grid.over({ shape, strides: [2 * width, 2], offset });
    computeAll(COORDINATE, { ...places, a, b, c }, { result }, { compute: dtype });
  }
  return grid;
});
