#pragma once

#include "absl/status/status.h"
#include "core/runtime/device.h"

namespace linalgd::core {

// Runs the operations that call cuBLAS and cuSOLVER, and waits for them. The libraries load their
// kernels at first use, which can stall every stream.
absl::Status WarmUp(Stream& stream);

}  // namespace linalgd::core
