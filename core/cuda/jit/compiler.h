// Compiles the embedded kernel templates with NVRTC. Needs no GPU. Thread-safe.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/cuda/batched/kernel_spec.h"

namespace linalgd::core::batched {

// `architecture` is a compute capability without its dot, such as 90.
bool CanCompileFor(int architecture);

// Machine code with one kernel, called spec.Name(). A failure carries the compiler's log.
absl::StatusOr<std::string> Compile(const KernelSpec& spec, int architecture);

// Everything besides the spec that Compile's result depends on.
std::string CompilerVersion(int architecture);

}  // namespace linalgd::core::batched
