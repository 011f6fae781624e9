export * from "./attention";
export * from "./multihead";
export * from "./packing";
export * from "./recurrence";
export * from "./recurrent";
