#include "server/devices.h"

#include <spdlog/spdlog.h>

#include <optional>

#include "absl/strings/numbers.h"
#include "core/array/status_macros.h"
#include "core/cpu/cpu_device.h"
#include "core/cuda/cuda_device.h"

namespace linalgd::server {
namespace {

std::optional<int> GpuOrdinal(const std::string& name) {
  if (name == "auto" || name == "cuda") return 0;
  int ordinal = 0;
  if (name.starts_with("cuda:") && absl::SimpleAtoi(name.substr(5), &ordinal) && ordinal >= 0) {
    return ordinal;
  }
  return std::nullopt;
}

absl::StatusOr<std::unique_ptr<core::Device>> OpenGpu([[maybe_unused]] int ordinal) {
#ifdef LINALGD_HAS_CUDA
  return core::OpenCudaDevice(ordinal);
#else
  return FailedPrecondition("this linalgd was built without CUDA");
#endif
}

}  // namespace

absl::Status CheckDeviceName(const std::string& name) {
  if (name == "cpu" || GpuOrdinal(name)) return absl::OkStatus();
  return InvalidArgument("expected auto, cpu, cuda or cuda:N, not '", name, "'");
}

absl::StatusOr<std::unique_ptr<core::Device>> OpenDevice(const std::string& name) {
  LINALGD_RETURN_IF_ERROR(CheckDeviceName(name));
  if (name == "cpu") return core::NewCpuDevice();
  absl::StatusOr<std::unique_ptr<core::Device>> gpu = OpenGpu(*GpuOrdinal(name));
  if (gpu.ok()) return gpu;
  if (name != "auto") return WithContext(absl::StrCat("cannot use ", name), gpu.status());
  spdlog::info("falling back to the CPU: {}", std::string(gpu.status().message()));
  return core::NewCpuDevice();
}

}  // namespace linalgd::server
