#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"

namespace linalgd::server {

using DeviceOpener =
    std::function<absl::StatusOr<std::unique_ptr<core::Device>>(const std::string& name)>;

// The whole program, on the devices that `open` gives for --device. Serves until SIGTERM or SIGINT,
// drains, and returns 0. Returns 2 for bad usage, and 1 if it cannot start or the device is lost,
// so that a supervisor restarts the process.
int Main(int argc, const char* const* argv, const DeviceOpener& open);

}  // namespace linalgd::server
