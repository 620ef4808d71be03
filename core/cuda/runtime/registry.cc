#include "core/cuda/runtime/registry.h"

#include <algorithm>
#include <climits>
#include <vector>

namespace linalgd::core::kernels {
namespace {

std::vector<const void*>& Registered() {
  static std::vector<const void*> kernels;
  return kernels;
}

}  // namespace

bool RegisterKernel(const void* kernel) {
  Registered().push_back(kernel);
  return true;
}

cudaError_t LoadKernels() {
  for (const void* kernel : Registered()) {
    cudaFuncAttributes attributes;
    const cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
    if (error != cudaSuccess) return error;
  }
  return cudaSuccess;
}

cudaError_t BuiltArchitecture(int* architecture) {
  *architecture = INT_MAX;
  for (const void* kernel : Registered()) {
    cudaFuncAttributes attributes;
    const cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
    if (error != cudaSuccess) return error;
    *architecture = std::min(*architecture, attributes.ptxVersion);
  }
  return cudaSuccess;
}

}  // namespace linalgd::core::kernels
