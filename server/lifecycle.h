#pragma once

#include "absl/status/status.h"
#include "core/device.h"
#include "server/flags.h"

namespace linalgd::server {

// Serves on `device` until SIGTERM or SIGINT, and then stops cleanly. Fails if it cannot start, and
// when the device is lost, so that a supervisor restarts the process.
absl::Status Serve(const Flags& flags, core::Device& device);

}  // namespace linalgd::server
