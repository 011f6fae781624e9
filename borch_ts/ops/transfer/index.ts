export * from "./sharing";
export * from "./streaming";
export * from "./values";
