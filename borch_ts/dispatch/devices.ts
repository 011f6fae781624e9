/** Decides whether a user's call runs on the meta device, and refuses one that would mix it with real values. */

import { isMeta, meta } from "../backend/meta";
import { RuntimeError } from "../errors";
import { Tensor } from "../tensor";
import { type Keywords, toDevice } from "./bind";
import type { Declaration } from "./registry";
import type { Schema } from "./schema";

/** As in PyTorch, `normal` does not follow the default device. */
const makesFromNothing = ({ name, hasOptions, parameters }: Schema): boolean =>
  hasOptions && parameters[0].type !== "Tensor" && name !== "normal";

/** The runtime's own ops include indexing, whose indices may be anywhere. */
const mayMix = ({ schema, crossesDevices }: Declaration): boolean =>
  crossesDevices === true || schema.surfaces[0] === "runtime";

export function runsOnMeta(declaration: Declaration, args: unknown[], keywords?: Keywords | null): boolean {
  const { schema } = declaration;
  if (schema.hasOptions && keywords?.device) return toDevice(keywords.device) === "meta";
  const tensors = args.flat().filter((arg) => arg instanceof Tensor);
  if (keywords?.out instanceof Tensor) tensors.push(keywords.out);
  if (!tensors.some(isMeta)) return meta.isDefault && makesFromNothing(schema) && !keywords?.out;
  if (mayMix(declaration) || tensors.every((tensor) => isMeta(tensor) || tensor.rank === 0)) return true;
  throw new RuntimeError(
    "Expected all tensors to be on the same device, but found at least two devices, meta and cpu! " +
      "A tensor on meta has no values: load them with load_state_dict(..., assign=True), or call to_empty().",
  );
}
