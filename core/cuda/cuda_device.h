#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"

namespace linalgd::core {

// Opens and warms up the GPU of that ordinal, or says why it cannot be used.
// Without `warm_up`, the first use of each vendor routine can stall the other streams.
absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int ordinal, bool warm_up = true);

}  // namespace linalgd::core
