/** A formula with no reductions, as a kernel of its own or as the epilogue of a product. */

import { DTYPES } from "../../../dtype";
import { contiguousStrides, range, sameShape } from "../../../shape";
import type { Plan } from "../../formula/call";
import { render } from "../../formula/render";
import { main, type Spec } from "../declarations";
import { activeGpu } from "../device/gpu";
import { type Run, runOf } from "../program";
import { declareVariants } from "../variants";
import { weightOf } from "../weight";
import { wgslType } from "../wgsl/accessors";
import { locate } from "../wgsl/indexing";
import { loopParameters, nameOf, operandsOf, placedSlots, SlotDialect, THREADS } from "./slots";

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

const lastStride = ({ rows }: Plan, slot: number): number => rows.strides[slot][rows.sizes.length - 1];

/** The tensors whose neighbouring elements are neighbours in memory. */
const vectorSlots = (plan: Plan): number[] =>
  placedSlots(plan).filter(
    (slot) => plan.slots[slot].kind === "tensor" && (lastStride(plan, slot) === 1 || plan.rows.count === 1),
  );

const eachSlot = (slots: number[], line: (slot: number, name: string) => string): string =>
  slots.map((slot) => line(slot, nameOf(slot))).join("\n");

/**
 * Statements for the four elements from `first` on. The outputs are written in order, so a thread owns whole vectors
 * of them. Inputs that are not in step are loaded one by one, so that no size needs a shader of its own.
 */
class FourElements extends OneElement {
  override source(): string {
    const { plan } = this;
    const [outputs, vectors] = [outputSlots(plan), vectorSlots(plan)];
    const inputs = this.placed.filter((slot) => !outputs.includes(slot));
    const offsets = eachSlot(inputs, (slot, name) => (vectors.includes(slot) ? `| p.${name}_offset` : ""));
    return `${eachSlot(this.placed, (slot, name) => `var ${name}s: vec4<${wgslType(plan.slots[slot].dtype)}>;`)}
      if (((p.out_of_step ${offsets}) & 3) == 0) {
        ${this.locate("first")}
        ${eachSlot(inputs, (slot, name) => `${name}s = ${vectors.includes(slot) ? `${name}4(${this.cursor(slot)})` : this.gathered(slot)};`)}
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

  /** Four elements from the cursor on, which are all the same one or lie apart. */
  private gathered(slot: number): string {
    if (lastStride(this.plan, slot) === 0) return `vec4(${super.element(slot)})`;
    const [name, rank] = [nameOf(slot), this.plan.rows.sizes.length];
    const step = `p.element_step${(this.placed.indexOf(slot) + 1) * rank - 1}`;
    const places = range(4).map((j) => `${this.cursor(slot)} + ${j} * ${step}`);
    const isPosition = this.plan.slots[slot].kind === "position";
    return isPosition ? `p.${name} + vec4(${places})` : `vec4(${places.map((at) => `${name}(${at})`)})`;
  }

  protected override element(slot: number): string {
    return `${nameOf(slot)}s[j]`;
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
    plan.slots.every(({ kind, dtype }) => kind !== "tensor" || DTYPES[dtype].lane !== "i64") &&
    outputSlots(plan).every((slot) => rows.count === 1 || sameShape(rows.strides[slot], inOrder))
  );
}

type Parts = Omit<Spec, "name" | "groups" | "turns">;

/** All but the entry point. `source` gives the statements for one element, or for four. */
function partsOf(plan: Plan, inFours: boolean): Parts {
  const { rows } = plan;
  const placed = placedSlots(plan);
  const vectors = inFours ? vectorSlots(plan) : [];
  const lengths = [
    ...vectors.flatMap((slot) => rows.strides[slot].slice(0, -1)),
    ...rows.sizes.slice(1).slice(-1),
  ];
  const styles = placed.map((slot) =>
    vectors.includes(slot) ? "v" : lastStride(plan, slot) === 0 ? "r" : "a",
  );
  return {
    ...operandsOf(plan),
    variant: `${plan.key}/${inFours ? styles.join("") : ""}`,
    source: () => (inFours ? new FourElements(plan) : new OneElement(plan)).source(),
    vectors: vectors.map(nameOf),
    integers: {
      elements: rows.count,
      out_of_step: lengths.reduce((all, length) => all | length, 0),
      ...loopParameters("element", rows, placed),
    },
    work: rows.count * weightOf(plan),
  };
}

const mapping = declareVariants("map", ["single", "fours", "epilogue"]);

function mapSpec(plan: Plan, inFours: boolean): Spec {
  const [parts, width] = [partsOf(plan, inFours), inFours ? 4 : 1];
  const guard = `let first = thread * ${width};\nif (first >= p.elements) { return; }`;
  return {
    ...parts,
    name: "map",
    source: () => main(THREADS, `${guard}\n${parts.source()}`),
    groups: Math.ceil(plan.rows.count / width / THREADS),
    turns: 1,
  };
}

/** Goes in fours if the plan allows it and the outputs start at the start of a vector. */
export function mapRun(plan: Plan): Run {
  const [outputs, mayGoInFours] = [plan.outputNames.length, goesInFours(plan)];
  const runs: Run[] = [];
  const variants = [mapping("single"), mapping("fours")];
  return (buffers, offsets, scalars, fault) => {
    let fours = mayGoInFours ? 1 : 0;
    for (let i = 0; i < outputs; i++) if (offsets[i] & 3) fours = 0;
    variants[fours].runs++;
    runs[fours] ??= runOf(mapSpec(plan, fours === 1));
    runs[fours](buffers, offsets, scalars, fault);
  };
}

/** `product`, whose stores go through `plan`. It takes the plan's operands, and then the product's inputs. */
export function epilogueRun(product: Spec, plan: Plan): Run {
  const [parts, variant] = [partsOf(plan, false), mapping("epilogue")];
  const run = runOf({
    ...product,
    variant: `${product.variant ?? ""}+${parts.variant}`,
    source: () => `fn set_out(first: i32, product: f32) {\n${parts.source()}\n}\n${product.source()}`,
    outputs: parts.outputs,
    inputs: { ...parts.inputs, ...product.inputs },
    integers: { ...parts.integers, ...product.integers },
    scalars: [...(parts.scalars ?? []), ...(product.scalars ?? [])],
    work: product.work + parts.work,
  });
  return (buffers, offsets, scalars, fault) => {
    variant.runs++;
    run(buffers, offsets, scalars, fault);
  };
}
