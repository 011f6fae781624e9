/** The standard normal distribution, as formulas of `input`. */

export const NORMAL_CDF = `erfc(input * -${Math.SQRT1_2}) / 2`;
export const NORMAL_DENSITY = `${1 / Math.sqrt(2 * Math.PI)} * exp(-0.5 * input * input)`;
