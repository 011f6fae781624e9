/**
 * Counts the runs of each variant of a kernel. Which one runs depends on sizes and on the adapter, so a test
 * cannot tell from the result. A variant has to be declared before it can run, which lets tests demand a case for it.
 */

export interface Variant {
  runs: number;
}

const declared = new Map<string, Variant>();

/** Declares a variant for each choice of one name from every axis, and returns the function that finds one. */
export function declareVariants<const Axes extends readonly (readonly string[])[]>(
  kernel: string,
  ...axes: Axes
): (...choice: { [Axis in keyof Axes]: Axes[Axis][number] }) => Variant {
  const names = axes.reduce(
    (heads, axis) => heads.flatMap((head) => axis.map((name) => `${head}/${name}`)),
    [kernel],
  );
  const variants = names.map((name) => {
    const variant = { runs: 0 };
    declared.set(name, variant);
    return variant;
  });
  return (...choice) => {
    let place = 0;
    for (let i = 0; i < axes.length; i++) {
      const index = axes[i].indexOf(choice[i]);
      if (index < 0) throw new Error(`the variant ${choice.join("/")} of ${kernel} is not declared`);
      place = place * axes[i].length + index;
    }
    return variants[place];
  };
}

/** Keeps what `rehearsal` only pretends to run out of the counts. */
export function uncounted(rehearsal: () => void): void {
  const before = [...declared.values()].map((variant) => ({ variant, runs: variant.runs }));
  rehearsal();
  for (const { variant, runs } of before) variant.runs = runs;
}

/** How often each declared variant has run. */
export const variantRuns = (): Record<string, number> =>
  Object.fromEntries([...declared].map(([name, { runs }]) => [name, runs]));
