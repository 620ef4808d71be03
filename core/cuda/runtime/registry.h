// The list of our compiled kernels. CUDA loads a kernel at its first launch, which may wait for
// every stream, so a device loads them all before it serves anyone.
#pragma once

#include <cuda_runtime_api.h>

namespace linalgd::core::kernels {

// For static initialisers. Returns true.
bool RegisterKernel(const void* kernel);

// Loads every registered kernel on the current GPU.
cudaError_t LoadKernels();

// The lowest compute capability, without its dot, for which the code that this GPU runs was
// compiled.
cudaError_t BuiltArchitecture(int* architecture);

}  // namespace linalgd::core::kernels
