export * from "./extremes";
export * from "./norms";
export * from "./scans";
export * from "./softmax";
export * from "./sorting";
export * from "./spread";
export * from "./totals";
export * from "./truth";
