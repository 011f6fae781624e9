export * from "./classes";
export * from "./ctc";
export * from "./distance";
export * from "./elementwise";
export * from "./likelihood";
export * from "./margin";
