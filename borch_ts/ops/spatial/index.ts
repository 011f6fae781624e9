export * from "./convolution";
export * from "./norms";
export * from "./pooling";
export { withStatistics } from "./standardize";
export { averageWindows, spreadWindows, withWinners } from "./windows";
