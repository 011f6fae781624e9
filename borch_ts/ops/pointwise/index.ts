export * from "./activation";
export * from "./arithmetic";
export * from "./bitwise";
export * from "./comparison";
export * from "./elementary";
export * from "./gaussian";
export * from "./rounding";
export * from "./trigonometry";
