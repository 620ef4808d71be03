// Compiles kernels with NVRTC. Needs no GPU. Thread-safe.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/cuda/jit/kernel_source.h"

namespace linalgd::core {

// `architecture` is a compute capability without its dot, such as 90.
bool CanCompileFor(int architecture);

// Machine code. A failure carries the compiler's log.
absl::StatusOr<std::string> Compile(const KernelSource& source, int architecture);

// Everything besides the source that Compile's result depends on.
std::string CompilerVersion(int architecture);

}  // namespace linalgd::core
