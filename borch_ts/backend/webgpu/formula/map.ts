/** A formula with no reductions, as a kernel of its own or as the epilogue of a product. */

import { contiguousStrides, range, sameShape } from "../../../shape";
import type { Plan } from "../../formula/call";
import { render } from "../../formula/render";
import { main, type Spec } from "../declarations";
import { activeGpu } from "../device/gpu";
import { type Run, runOf } from "../program";
import { declareVariants } from "../variants";
import { weightOf } from "../weight";
import { locate } from "../wgsl/indexing";
import {
  eachSlot,
  hasOnlyWords,
  loopParameters,
  nameOf,
  operandsOf,
  outOfStep,
  placedSlots,
  SlotDialect,
  stylesOf,
  THREADS,
  vectorSlots,
} from "./slots";

/** Statements for the element at `first`, whose value a product gives as `product`. */
class OneElement extends SlotDialect {
  source(): string {
    return `${this.locate("first")}\n${render(this, this)}`;
  }

  protected locate(index: string): string {
    return locate("element", this.plan.rows, index, range(this.placed.length));
  }

  protected cursor(slot: number): string {
    return `element${this.placed.indexOf(slot)}`;
  }

  protected override element(slot: number): string {
    return this.plan.slots[slot].kind === "product" ? "product" : super.element(slot);
  }

  failUnless(condition: string, value: string): string {
    return `if (!${condition}) { fail(${value}); }`;
  }

  reduce(): never {
    throw new Error("a map has no reductions");
  }

  eachElement(body: string[]): string {
    return body.join("\n");
  }

  oncePerRow(body: string[]): string {
    return body.join("\n");
  }
}

const outputSlots = ({ slots, formula }: Plan): number[] => range(slots.length).slice(formula.inputs.length);

/**
 * Statements for the four elements from `first` on. The outputs are written in order, so a thread owns whole vectors
 * of them. Inputs that are not in step are loaded one by one, so that no size needs a shader of its own.
 */
class FourElements extends OneElement {
  override source(): string {
    const { plan } = this;
    const [outputs, vectors] = [outputSlots(plan), vectorSlots(plan, plan.rows, this.placed)];
    const inputs = this.placed.filter((slot) => !outputs.includes(slot));
    const offsets = eachSlot(inputs, (slot, name) => (vectors.includes(slot) ? `| p.${name}_offset` : ""));
    return `${eachSlot(this.placed, (slot) => this.declareFour(slot))}
      if (((p.out_of_step ${offsets}) & 3) == 0) {
        ${this.locate("first")}
        ${eachSlot(inputs, (slot, name) => `${name}s = ${this.four(slot, "element", plan.rows, vectors.includes(slot))};`)}
      } else {
        for (var j = 0; j < 4; j++) {
          ${this.locate("min(first + j, p.elements - 1)")}
          ${eachSlot(inputs, (slot, name) => `${name}s[j] = ${super.element(slot)};`)}
        }
      }
      for (var j = 0; j < 4; j++) {\n${render(this, this)}\n}
      if (first + 4 > p.elements) {
        let within = vec4(0, 1, 2, 3) + first < vec4(p.elements);
        ${eachSlot(outputs, (_, name) => `${name}s = select(${name}4(first), ${name}s, within);`)}
      }
      ${eachSlot(outputs, (_, name) => `set_${name}4(first, ${name}s);`)}`;
  }

  protected override element(slot: number): string {
    return this.plan.slots[slot].kind === "product" ? "products[j]" : `${nameOf(slot)}s[j]`;
  }

  protected override put(slot: number, code: string): string {
    return `${nameOf(slot)}s[j] = ${code};`;
  }
}

function goesInFours(plan: Plan): boolean {
  const { rows, formula } = plan;
  const inOrder = contiguousStrides(rows.sizes);
  return (
    // A software adapter gains nothing, and compiles for longer.
    !activeGpu().avoidBarriers &&
    !formula.values.has("check") &&
    hasOnlyWords(plan) &&
    outputSlots(plan).every((slot) => rows.count === 1 || sameShape(rows.strides[slot], inOrder))
  );
}

type Parts = Omit<Spec, "name" | "groups" | "turns">;

/** All but the entry point. `source` gives the statements for one element, or for four. */
function partsOf(plan: Plan, inFours: boolean): Parts {
  const { rows } = plan;
  const placed = placedSlots(plan);
  const vectors = inFours ? vectorSlots(plan, rows, placed) : [];
  const lengths = [
    ...vectors.flatMap((slot) => rows.strides[slot].slice(0, -1)),
    ...rows.sizes.slice(1).slice(-1),
  ];
  return {
    ...operandsOf(plan),
    variant: `${plan.key}/${inFours ? stylesOf(rows, placed, vectors) : ""}`,
    source: () => (inFours ? new FourElements(plan) : new OneElement(plan)).source(),
    vectors: vectors.map(nameOf),
    integers: {
      elements: rows.count,
      out_of_step: outOfStep(lengths),
      ...loopParameters("element", rows, placed),
    },
    work: rows.count * weightOf(plan),
  };
}

const mapping = declareVariants("map", ["alone", "epilogue"], ["single", "fours"]);

/** Goes in fours if the plan allows it and the outputs start at the start of a vector. */
function choosing(
  plan: Plan,
  role: "alone" | "epilogue",
  mayGoInFours: boolean,
  specFor: (inFours: boolean) => Spec,
): Run {
  const outputs = plan.outputNames.length;
  const runs: Run[] = [];
  const variants = [mapping(role, "single"), mapping(role, "fours")];
  return (buffers, offsets, scalars, fault) => {
    let fours = mayGoInFours ? 1 : 0;
    for (let i = 0; i < outputs; i++) if (offsets[i] & 3) fours = 0;
    variants[fours].runs++;
    runs[fours] ??= runOf(specFor(fours === 1));
    runs[fours](buffers, offsets, scalars, fault);
  };
}

export function mapRun(plan: Plan): Run {
  return choosing(plan, "alone", goesInFours(plan), (inFours) => {
    const [parts, width] = [partsOf(plan, inFours), inFours ? 4 : 1];
    return {
      ...parts,
      name: "map",
      source: () =>
        main(
          THREADS,
          `let first = thread * ${width};\nif (first >= p.elements) { return; }\n${parts.source()}`,
        ),
      groups: Math.ceil(plan.rows.count / width / THREADS),
      turns: 1,
    };
  });
}

/** `product`, whose stores go through `plan`. It takes the plan's operands, and then the product's inputs. */
export function epilogueRun(product: Spec, plan: Plan): Run {
  const storesFours = product.vectors?.includes("out") ?? false;
  return choosing(plan, "epilogue", storesFours && goesInFours(plan), (inFours) => {
    const parts = partsOf(plan, inFours);
    const stores = (): string => {
      if (inFours) return `fn set_out4(first: i32, products: vec4f) {\n${parts.source()}\n}`;
      const one = `fn set_out(first: i32, product: f32) {\n${parts.source()}\n}`;
      const four =
        "fn set_out4(i: i32, values: vec4f) { for (var j = 0; j < 4; j++) { set_out(i + j, values[j]); } }";
      return storesFours ? `${one}\n${four}` : one;
    };
    return {
      ...product,
      variant: `${product.variant ?? ""}+${parts.variant}`,
      source: () => `${stores()}\n${product.source()}`,
      outputs: parts.outputs,
      inputs: { ...parts.inputs, ...product.inputs },
      vectors: [...(parts.vectors ?? []), ...(product.vectors ?? [])],
      integers: { ...parts.integers, ...product.integers },
      scalars: [...(parts.scalars ?? []), ...(product.scalars ?? [])],
      work: product.work + parts.work,
    };
  });
}
