#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/device.h"

namespace linalgd::server {

// Refuses anything but "auto", "cpu", "cuda" and "cuda:N".
absl::Status CheckDeviceName(const std::string& name);

// Opens and warms up a device. "auto" is the first GPU or else, with a line in the log, the CPU.
absl::StatusOr<std::unique_ptr<core::Device>> OpenDevice(const std::string& name);

}  // namespace linalgd::server
