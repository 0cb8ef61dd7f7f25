// A second copy of the package, which is given the module that was built without SIMD.
declare module "onnx-tensors-scalar" {
  export * from "onnx-tensors";
}
