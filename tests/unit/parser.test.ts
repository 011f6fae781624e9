import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, type Term } from "../../borch_ts/backend/formula/parse";
import { passesBefore } from "../../borch_ts/backend/formula/render";

const show = ({ text, args }: Term): string =>
  args.length > 0 ? `(${text} ${args.map(show).join(" ")})` : text;
const termOf = (source: string, name = "result"): Term => parse(source).values.get(name) as Term;

const TREES = {
  "a + b * c": "(+ a (* b c))",
  "a - b - c": "(- (- a b) c)",
  "-a * -b": "(* (neg a) (neg b))",
  "a < b == c || !d && e": "(|| (== (< a b) c) (&& (! d) e))",
  "a | b ^ c & d << 2": "(| a (^ b (& c (<< d 2))))",
  "a ? b : c ? d : e": "(?: a b (?: c d e))",
  "(a + b) * 1.5e-3": "(* (+ a b) 1.5e-3)",
  "max(a, INF) + PI": `(+ (max a INF) ${Math.PI})`,
  "mean(x)": "(/ (sum x) COUNT)",
};

for (const [source, tree] of Object.entries(TREES))
  test(`${source} is ${tree}`, () => assert.equal(show(termOf(source)), tree));

test("a name means its latest value, and an operand until it has one", () => {
  const source = "x = x + step; y = x * x; x = y - x;";
  assert.equal(show(termOf(source, "x")), "(- (* (+ x step) (+ x step)) (+ x step))");
  assert.deepEqual(parse(source).inputs, ["x", "step"]);
  assert.deepEqual(parse(source).names, ["x", "y"]);
});

test("a named value is one term, however often it is used", () => {
  const [left, right] = termOf("e = exp(x); e / e").args;
  assert.ok(left === right && left.shared);
});

test("reductions come innermost first, each with its pass over the row", () => {
  const { reductions } = parse("peak = amax(x); shifted = exp(x - peak); shifted / sum(shifted)");
  assert.deepEqual(
    reductions.map((term) => [term.text, passesBefore(term)]),
    [
      ["amax", 1],
      ["sum", 2],
    ],
  );
});

test("a check is no result", () => {
  assert.deepEqual(parse("check(i < n, i); i").names, ["check", "result"]);
});

test("formulas that are written alike have one id", () => {
  assert.equal(parse("a+b").id, parse("(a) + b").id);
  assert.notEqual(parse("a + b").id, parse("b + a").id);
});

test("what is malformed is refused, with its source", () => {
  for (const source of ["a +", "(a", "a b", "a ? b", "f(a,)", "a $ b"])
    assert.throws(
      () => parse(source),
      ({ message }: Error) => message.endsWith(`in: ${source}`),
    );
});
