export * from "./convolution";
export * from "./fractional";
export * from "./interpolate";
export * from "./norms";
export * from "./pooling";
export * from "./rearrange";
export * from "./sampling";
export { withStatistics } from "./standardize";
export { averageWindows, spreadWindows, withWinners } from "./windows";
