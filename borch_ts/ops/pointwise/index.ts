export * from "./activation";
export * from "./arithmetic";
export * from "./comparison";
export * from "./elementary";
