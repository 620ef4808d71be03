#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/device.h"

namespace linalgd::core {

// Opens and warms up the GPU of that ordinal, or says why it cannot be used.
absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int ordinal);

}  // namespace linalgd::core
