/** Importing a family declares its ops. Overloads of one name belong in one file, in the order to try them. */

export * from "./autograd";
export * from "./image";
export * from "./linalg";
export * from "./loss";
export * from "./optim";
export * from "./pointwise";
export * from "./random";
export * from "./reduction";
export * from "./sequence";
export * from "./session";
export * from "./spatial";
export * from "./structure";
export * from "./transfer";
