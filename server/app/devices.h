#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"

namespace linalgd::server {

// The names in the text of --device: "auto" alone, "cuda:N" for each of its GPUs, or "cpu". Several
// CPU devices, which share the host's cores, become "cpu:0", "cpu:1" and so on.
absl::StatusOr<std::vector<std::string>> ParseDevices(const std::string& text);

// Opens and warms up the device of such a name. "auto" is the first GPU or else the CPU.
absl::StatusOr<std::unique_ptr<core::Device>> OpenDevice(const std::string& name);

// Logs that "auto" has taken the CPU for that `cause`. It is a warning if the machine, whose /dev
// and /sys are under `root`, has an NVIDIA GPU.
void LogCpuFallback(const absl::Status& cause, const std::filesystem::path& root = "/");

}  // namespace linalgd::server
