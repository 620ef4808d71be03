// Compiles kernels with NVRTC. Needs no GPU. Thread-safe.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/cuda/jit/kernel_source.h"

namespace linalgd::core {

// `architecture` is a compute capability without its dot, such as 90.
bool CanCompileFor(int architecture);

// PTX also runs on later GPUs. It ends with a zero byte, as the driver wants.
enum class CodeFormat { kMachine, kPtx };

// A failure carries the compiler's log.
absl::StatusOr<std::string> Compile(const KernelSource& source, int architecture,
                                    CodeFormat format = CodeFormat::kMachine);

// Everything besides the source that Compile's result depends on.
std::string CompilerVersion(int architecture, CodeFormat format = CodeFormat::kMachine);

}  // namespace linalgd::core
