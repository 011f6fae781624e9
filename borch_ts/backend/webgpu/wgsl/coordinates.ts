/** WGSL that turns a flat index into spatial coordinates. */

/** The items of the parameter list `name`. */
export const listed = (name: string, axes: number[]): string[] => axes.map((axis) => `p.${name}${axis}`);

/** Defines `${name}0`, `${name}1`, ... within `sizes`, and `outer` for what is left of `index`. */
export function unravel(
  index: string,
  outer: string,
  name: string,
  sizes: readonly (string | number)[],
): string {
  const peel = sizes.map(
    (size, axis) => `let ${name}${axis} = i32(${name}_rest % u32(${size})); ${name}_rest /= u32(${size});`,
  );
  return `var ${name}_rest = u32(${index});\n${peel.reverse().join("\n")}\nlet ${outer} = i32(${name}_rest);\n`;
}
