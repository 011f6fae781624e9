/**
 * Parses an op's schema, which reads like a Python signature:
 *
 *     add[_](input: Operand, other: Operand, *, alpha: Scalar = 1)
 *     torch.zeros(*size: int[], dtype: dtype? = None, **options)
 *     max(input: Tensor, dim: int, keepdim: bool = False) -> (values, indices)
 *
 * A prefix names the surface, and none means both `torch` and `Tensor`. `[_]` adds the in-place twin.
 * `**options` stands for `device`, `requires_grad` and their kin. `-> Promise<T>` marks an op that
 * needs values on the CPU. A default holds no ", ": write `[0,1]`.
 */

import type { TypeName } from "./types";

export const SURFACES = ["torch", "Tensor", "property", "F", "linalg", "fft", "special", "runtime"] as const;
/** `runtime` holds what the Python surface and other ops need but PyTorch does not have. */
export type Surface = (typeof SURFACES)[number];

export interface Parameter {
  name: string;
  type: TypeName;
  nullable: boolean;
  /** Takes its list as separate arguments too: `view(2, 3)`. */
  variadic: boolean;
  keywordOnly: boolean;
  defaultText: string | null;
  defaultValue: unknown;
}

export interface Schema {
  name: string;
  surfaces: Surface[];
  hasTwin: boolean;
  parameters: Parameter[];
  hasOptions: boolean;
  returns: string;
  reads: boolean;
}

const LITERALS: Record<string, unknown> = {
  None: null,
  True: true,
  False: false,
  inf: Infinity,
  "-inf": -Infinity,
};

const parseDefault = (text: string): unknown =>
  text in LITERALS ? LITERALS[text] : JSON.parse(text.replaceAll("'", '"'));

export function parsePlace(text: string): { name: string; surfaces: Surface[] } {
  const [name, surface] = text.split(".").reverse() as [string, Surface?];
  if (surface && !SURFACES.includes(surface)) throw new Error(`unknown surface in ${text}`);
  return { name, surfaces: surface ? [surface] : ["torch", "Tensor"] };
}

export function parseSchema(text: string): Schema {
  const match = /^([\w.]+)(\[_\])?\((.*?)\)(?: -> (.+))?$/.exec(text);
  if (!match) throw new Error(`cannot parse the schema ${text}`);
  const [, place, twin, list, returns = "Tensor"] = match;
  const parameters: Parameter[] = [];
  let keywordOnly = false;
  for (const piece of list.split(", ")) {
    const [, star, name, type, nullable, defaultText] =
      /^(\*?)(\w+): (\S+?)(\??)(?: = (.+))?$/.exec(piece) ?? [];
    if (name) {
      parameters.push({
        name,
        type: type as TypeName,
        nullable: nullable === "?",
        variadic: star === "*",
        keywordOnly,
        defaultText: defaultText ?? null,
        defaultValue: defaultText === undefined ? undefined : parseDefault(defaultText),
      });
    } else if (!["", "*", "**options"].includes(piece)) throw new Error(`cannot parse "${piece}" in ${text}`);
    if (piece.startsWith("*")) keywordOnly = true;
  }
  return {
    ...parsePlace(place),
    hasTwin: twin !== undefined,
    parameters,
    hasOptions: list.endsWith("**options"),
    returns: returns.replace(/^Promise<(.*)>$/, "$1"),
    reads: returns.startsWith("Promise<"),
  };
}

/** A digit keeps its underscore, so that `atleast_1d` and `conv1d` both make the round trip. */
export const snakeCase = (name: string): string =>
  name.replace(
    /(?<=[A-Za-z\d][a-z\d])[A-Z]|(?<=^[a-z])[A-Z](?=[a-z])/g,
    (letter) => `_${letter.toLowerCase()}`,
  );
