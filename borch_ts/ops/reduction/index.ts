export * from "./softmax";
export * from "./totals";
