import "./complexMath";

export * from "./cdist";
export * from "./cholesky";
export * from "./complex";
export * from "./determinant";
export * from "./eigen";
export * from "./einsum";
export * from "./fft";
export * from "./ldl";
export * from "./lu";
export * from "./matmul";
export * from "./norms";
export * from "./products";
export * from "./qr";
export * from "./solve";
export * from "./stft";
export * from "./svd";
