/** Reads the equations of `einsum`. */

import { ELLIPSIS } from "../../dispatch/values";
import { RuntimeError, ValueError } from "../../errors";
import { range, type Shape } from "../../shape";

/** A letter, or for a dimension under an ellipsis its negative place from the end of that. */
export type Label = string | number;

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const DOTS = "...";

function refuse(problem: string): never {
  throw new RuntimeError(`einsum(): ${problem}`);
}

/** The letters and ellipses of one term, which starts at `offset` in the equation. */
function tokensOf(term: string, offset: number, owner: string): string[] {
  const tokens: string[] = [];
  for (const { 0: token, index } of term.matchAll(/\.\.\.|[^ ]/g)) {
    if (token[0] === "." && tokens.includes(DOTS))
      refuse(`found '.' for ${owner} for which an ellipsis was already found`);
    if (token === ".") refuse(`found '.' for ${owner} that is not part of any ellipsis`);
    if (token !== DOTS && !LETTERS.includes(token))
      refuse(
        `invalid subscript given at index ${offset + index} in the equation string, subscripts must be in [a-zA-Z]`,
      );
    tokens.push(token);
  }
  return tokens;
}

const expand = (tokens: string[], covered: number): Label[] =>
  tokens.flatMap<Label>((token) => (token === DOTS ? range(covered, -covered) : token));

function labelsOf(tokens: string[], rank: number, operand: number): Label[] {
  const named = tokens.filter((token) => token !== DOTS).length;
  const subscripts = `the number of subscripts in the equation (${named})`;
  const dimensions = `the number of dimensions (${rank}) for operand ${operand}`;
  if (!tokens.includes(DOTS) && named !== rank)
    refuse(`${subscripts} does not match ${dimensions} and no ellipsis was given`);
  if (named > rank) refuse(`${subscripts} is more than ${dimensions}`);
  return expand(tokens, rank - named);
}

function checkSizes(inputs: Label[][], shapes: Shape[]): void {
  const sizes = new Map<Label, number>();
  inputs.forEach((labels, operand) => {
    labels.forEach((label, dim) => {
      const [size, own, seen] = [
        shapes[operand][dim],
        shapes[operand][labels.indexOf(label)],
        sizes.get(label),
      ];
      if (size !== own)
        refuse(
          `subscript ${label} is repeated for operand ${operand} but the sizes don't match, ${size} != ${own}`,
        );
      if (size === 1) return;
      sizes.set(label, size);
      if (seen === undefined || seen === size) return;
      refuse(
        typeof label === "string"
          ? `subscript ${label} has size ${size} for operand ${operand} which does not broadcast with previously seen size ${seen}`
          : `dimension ${dim} covered by ellipsis in operand ${operand} has size ${size} which does not broadcast ` +
              `with previously seen ellipsis with size ${seen} for the respective dimension`,
      );
    });
  });
}

/** The label of every dimension of each operand, and of the output. */
export function parseEquation(equation: string, shapes: Shape[]): { inputs: Label[][]; output: Label[] } {
  const arrow = equation.indexOf("->");
  const terms = (arrow < 0 ? equation : equation.slice(0, arrow)).split(",");
  if (terms.length !== shapes.length)
    refuse(
      `${terms.length > shapes.length ? "fewer" : "more"} operands were provided than specified in the equation`,
    );
  const inputs = terms.map((term, i) => {
    const offset = terms.slice(0, i).join("").length + i;
    return labelsOf(tokensOf(term, offset, `operand ${i}`), shapes[i].length, i);
  });
  const used = inputs.flat();
  const usedOnce = (letter: string): boolean => used.filter((label) => label === letter).length === 1;
  const tokens =
    arrow < 0
      ? [DOTS, ...[...LETTERS].filter(usedOnce)]
      : tokensOf(equation.slice(arrow + 2), arrow + 2, "output");
  const output = expand(tokens, new Set(used.filter((label) => typeof label === "number")).size);
  output.forEach((label, dim) => {
    if (!used.includes(label))
      refuse(`output subscript ${label} does not appear in the equation for any input operand`);
    if (output.indexOf(label) < dim) refuse(`output subscript ${label} appears more than once in the output`);
  });
  checkSizes(inputs, shapes);
  return { inputs, output };
}

/** The equation for lists of integer subscripts: one for each operand, then perhaps the output's. */
export function spellEquation(lists: unknown[][], operands: number): string {
  const spell = (subscript: unknown): string => {
    if (subscript === ELLIPSIS) return DOTS;
    if (typeof subscript === "number" && LETTERS[subscript]) return LETTERS[subscript];
    throw new ValueError("einsum(): subscript in subscript list is not within the valid range [0, 52)");
  };
  const terms = lists.map((list) => list.map(spell).join(""));
  return [terms.slice(0, operands).join(), ...terms.slice(operands)].join("->");
}
