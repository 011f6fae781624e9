export * from "./classes";
export * from "./elementwise";
