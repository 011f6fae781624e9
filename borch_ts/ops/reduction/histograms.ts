/** Histograms, in one dimension or several. */

import { compute, computeAll, notImplementedFor, op, Position } from "../../dispatch";
import { DTYPES, isFloating } from "../../dtype";
import { RuntimeError } from "../../errors";
import { product, range, type Shape, sameShape, showShape } from "../../shape";
import type { Tensor } from "../../tensor";
import { bisect, tally } from "./bins";

/** The outer edges of a histogram: those given, or else the data's, moved apart if they coincide. */
function outerEdges(name: string, input: Tensor, bins: number, given: readonly number[] | null): Tensor[] {
  if (!isFloating(input.dtype)) throw notImplementedFor("histogram_cpu", input.dtype);
  if (bins < 1) throw new RuntimeError(`torch.${name}: bins must be > 0, but got ${bins}`);
  const margin = name === "histc" ? 1 : 0.5;
  const [from, to] = given ?? (input.count > 0 ? input.aminmax() : [0, Number(name !== "histc")]);
  return computeAll(
    `check(from <= to && !isinf(from) && !isinf(to));
    low = from == to ? from - margin : from; high = from == to ? to + margin : to`,
    { from, to, margin },
    { low: null, high: null },
    {
      compute: input.dtype,
      fault: () =>
        new RuntimeError(
          `torch.${name}: the range must be finite, and its max must not be less than its min`,
        ),
    },
  );
}

export const histc = op(
  "histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0)",
  "How many elements fall in each of `bins` equal parts of `[min, max]`, by default the data's range.",
).primitive({
  forward(input, bins, min, max) {
    const [low, high] = outerEdges("histc", input, bins, min === max ? null : [min, max]);
    const [bin, inside] = computeAll(
      `inside = input >= low && input <= high;
      bin = inside ? min(stored(stored(stored(input - low) * bins) / stored(high - low)), bins - 1) : 0`,
      { input: input.reshape([-1]), low, high, bins },
      { bin: "int32", inside: input.dtype },
    );
    return tally(bin, inside, bins);
  },
});

function evenEdges(name: string, input: Tensor, bins: number, limits: Shape | null): Tensor {
  const [low, high] = outerEdges(name, input, bins, limits);
  return compute(
    "step = stored((high - low) / bins); 2 * at < bins ? low + step * at : high - step * (bins - at)",
    { low, high, bins, at: Position.along([bins + 1], 0) },
  );
}

/** The total weight in each cell of a grid. A point has an element in each of `coordinates`, which are vectors. */
function countInCells(coordinates: Tensor[], edges: Tensor[], given: Tensor, density: boolean): Tensor {
  if (edges.length === 0) return given.newZeros([]);
  const shape = edges.map(({ count }) => count - 1);
  let [weights, cells] = [given, compute("0", {}, { shape: given.shape, compute: "int32" })];
  coordinates.forEach((values, axis) => {
    const [own, bins] = [edges[axis], shape[axis]];
    const operands = { values, low: own.select(0, 0), high: own.select(0, -1), weights };
    weights = compute("values >= low && values <= high ? weights : 0", operands);
    cells = cells.mul(bins).add(bisect(own.narrow(0, 1, bins - 1), values, true, "int32"));
  });
  const counts = tally(cells, weights, product(shape)).view(shape);
  if (!density) return counts;
  const widths = edges.map((own, axis) =>
    own.diff().view(shape.map((size, dim) => (dim === axis ? size : 1))),
  );
  return widths.reduce((result, width) => result.div(width), counts.div(counts.sum()));
}

/** `points` is the shape that the weights must have. */
function weightsOf(input: Tensor, weight: Tensor | null, points: Shape): Tensor {
  if (!weight) return input.newOnes([]).expand([product(points)]);
  const demand = "torch.histogramdd: if weight tensor is provided";
  if (weight.dtype !== input.dtype) {
    throw new RuntimeError(
      `${demand}, input tensor and weight tensor should have the same dtype, but got ` +
        `input(${DTYPES[input.dtype].cType}), and weight(${DTYPES[weight.dtype].cType})`,
    );
  }
  if (sameShape(weight.shape, points)) return weight.reshape([-1]);
  throw new RuntimeError(
    `${demand} it should have the same shape as the input tensor excluding its innermost dimension, but got ` +
      `input with shape ${showShape(input.shape)} and weight with shape ${showShape(weight.shape)}`,
  );
}

function givenEdges(input: Tensor, edges: Tensor, axis: number): Tensor {
  if (edges.dtype !== input.dtype) {
    throw new RuntimeError(
      "torch.histogramdd: input tensor and bins tensors should have the same dtype, but got input with dtype " +
        `${DTYPES[input.dtype].cType} and bins for dimension ${axis} with dtype ${DTYPES[edges.dtype].cType}`,
    );
  }
  if (edges.rank !== 1) {
    throw new RuntimeError(
      `torch.histogramdd: bins tensor should have one dimension, but got ${edges.rank} dimensions in the bins tensor for dimension ${axis}`,
    );
  }
  if (edges.count < 2)
    throw new RuntimeError(
      `torch.histogram(): bins must be > 0, but got ${edges.count - 1} for dimension ${axis}`,
    );
  if (!isFloating(input.dtype)) throw notImplementedFor("histogram_cpu", input.dtype);
  return edges.clone();
}

function countBetween(input: Tensor, edges: Tensor, weight: Tensor | null, density: boolean): Tensor[] {
  const weights = weightsOf(input, weight, input.shape);
  return [countInCells([input.reshape([-1])], [edges], weights, density), edges];
}

export const histogramOfEdges = op(
  "histogram(input: Tensor, bins: Tensor, *, weight: Tensor? = None, density: bool = False) -> (hist, bin_edges)",
  "How many elements fall between each pair of the edges `bins`.",
).primitive({
  forward: (input, bins, weight, density) => countBetween(input, givenEdges(input, bins, 0), weight, density),
});

export const histogram = op(
  "histogram(input: Tensor, bins: int = 100, *, range: float[]? = None, weight: Tensor? = None, density: bool = False) -> (hist, bin_edges)",
  "How many elements fall in each of `bins` equal parts of `range`, by default the data's.",
).primitive({
  forward(input, bins, limits, weight, density) {
    if (limits && limits.length !== 2)
      throw new RuntimeError("torch.histogram: range should have 2 elements");
    return countBetween(input, evenEdges("histogram", input, bins, limits), weight, density);
  },
});

/** `bins` has, for each axis, its edges or the number of its bins. */
function countPoints(
  given: Tensor,
  bins: readonly (Tensor | number)[],
  limits: Shape | null,
  weight: Tensor | null,
  density: boolean,
): Tensor[] {
  const [input, points, axes] = [given.detach(), given.shape.slice(0, -1), bins.length];
  if (input.rank < 2)
    throw new RuntimeError("torch.histogramdd: input tensor should have at least 2 dimensions");
  if (axes !== input.shape.at(-1))
    throw new RuntimeError(
      "histogramdd: The size of bins must be equal to the innermost dimension of the input.",
    );
  if (limits && limits.length !== 2 * axes) {
    throw new RuntimeError(
      `torch.histogramdd: for a ${axes}-dimensional histogram range should have ${2 * axes} elements, but got ${limits.length}`,
    );
  }
  const coordinates = range(axes).map((axis) => input.select(-1, axis).reshape([-1]));
  const edges = bins.map((own, axis) =>
    typeof own === "number"
      ? evenEdges("histogramdd", coordinates[axis], own, limits?.slice(2 * axis, 2 * axis + 2) ?? null)
      : givenEdges(input, own.detach(), axis),
  );
  const counts = countInCells(
    coordinates,
    edges,
    weightsOf(input, weight?.detach() ?? null, points),
    density,
  );
  // A schema cannot say that the second result is a tuple.
  return [counts, edges as never];
}

export const histogramdd = op(
  "torch.histogramdd(input: Tensor, bins: Size, range: float[]? = None, weight: Tensor? = None, density: bool = False) -> (hist, bin_edges)",
  "How many points, whose coordinates lie along the last dimension, fall in each cell of a grid.",
).composite(countPoints);

export const histogramddOfCubes = op(
  "torch.histogramdd(input: Tensor, bins: int, range: float[]? = None, weight: Tensor? = None, density: bool = False) -> (hist, bin_edges)",
  "With the same number of bins along every axis.",
).composite((input, bins, ...rest) =>
  countPoints(input, new Array(input.shape.at(-1) ?? 0).fill(bins), ...rest),
);

export const histogramddOfEdges = op(
  "torch.histogramdd(input: Tensor, bins: Tensor[], range: float[]? = None, weight: Tensor? = None, density: bool = False) -> (hist, bin_edges)",
  "With the edges along each axis.",
).composite((input, bins, _limits, weight, density) => countPoints(input, bins, null, weight, density));
