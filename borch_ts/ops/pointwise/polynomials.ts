/** Orthogonal polynomials of degree `n`, which is truncated. As in PyTorch, they have no gradient. */

import * as families from "../../backend/cpu/special/polynomials";
import { type Operand, op } from "../../dispatch";
import { snakeCase } from "../../dispatch/schema";
import { ArgumentError } from "../../errors";
import { Tensor } from "../../tensor";
import { mapOnHost, specialDtype } from "./onHost";

const asFloat32: families.Overflow = (value) =>
  Number.isFinite(Math.fround(value)) ? value : Math.fround(value);

function evaluate(name: string, family: families.Family, x: Operand, n: Operand): Tensor {
  if (!(x instanceof Tensor || n instanceof Tensor))
    throw new ArgumentError(
      `special_${snakeCase(name)}() received an invalid combination of arguments: x or n must be a Tensor`,
    );
  const dtype = specialDtype(name, [x, n]);
  const overflow = dtype === "float32" ? asFloat32 : Number;
  // A degree that is negative, or that int64 does not hold, gives 0.
  return mapOnHost([x, n], dtype, (at, degree) =>
    degree > -1 && degree < 2 ** 63 ? family(at, Math.trunc(degree), overflow) : 0,
  );
}

function polynomial<const Name extends string>(name: Name, doc: string, family: families.Family) {
  return op(`special.${name}(x: Operand, n: Operand) -> Promise<Tensor>`, doc).primitive({
    forward: ((x: Operand, n: Operand) => evaluate(name, family, x, n)) as never,
  });
}

export const chebyshevPolynomialT = polynomial(
  "chebyshevPolynomialT",
  "Chebyshev's polynomial of the first kind.",
  families.chebyshevT,
);

export const chebyshevPolynomialU = polynomial(
  "chebyshevPolynomialU",
  "Chebyshev's polynomial of the second kind.",
  families.chebyshevU,
);

export const chebyshevPolynomialV = polynomial(
  "chebyshevPolynomialV",
  "Chebyshev's polynomial of the third kind.",
  families.chebyshevV,
);

export const chebyshevPolynomialW = polynomial(
  "chebyshevPolynomialW",
  "Chebyshev's polynomial of the fourth kind.",
  families.chebyshevW,
);

export const shiftedChebyshevPolynomialT = polynomial(
  "shiftedChebyshevPolynomialT",
  "`chebyshev_polynomial_t(2 * x - 1, n)`",
  families.shifted(families.chebyshevT),
);

export const shiftedChebyshevPolynomialU = polynomial(
  "shiftedChebyshevPolynomialU",
  "`chebyshev_polynomial_u(2 * x - 1, n)`",
  families.shifted(families.chebyshevU),
);

export const shiftedChebyshevPolynomialV = polynomial(
  "shiftedChebyshevPolynomialV",
  "`chebyshev_polynomial_v(2 * x - 1, n)`",
  families.shifted(families.chebyshevV),
);

export const shiftedChebyshevPolynomialW = polynomial(
  "shiftedChebyshevPolynomialW",
  "`chebyshev_polynomial_w(2 * x - 1, n)`",
  families.shifted(families.chebyshevW),
);

export const hermitePolynomialH = polynomial(
  "hermitePolynomialH",
  "The physicists' Hermite polynomial.",
  families.hermiteH,
);

export const hermitePolynomialHe = polynomial(
  "hermitePolynomialHe",
  "The probabilists' Hermite polynomial.",
  families.hermiteHe,
);

export const laguerrePolynomialL = polynomial(
  "laguerrePolynomialL",
  "Laguerre's polynomial.",
  families.laguerreL,
);

export const legendrePolynomialP = polynomial(
  "legendrePolynomialP",
  "Legendre's polynomial.",
  families.legendreP,
);
