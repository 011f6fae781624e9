export * from "./autograd";
export * from "./session";
export * from "./sharing";
export * from "./transfer";
