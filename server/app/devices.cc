#include "server/app/devices.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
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

std::string FirstWord(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

// CUDA cannot tell: without a working driver, or in a build without CUDA, there is no one to ask.
bool HasNvidiaGpu(const std::filesystem::path& root) {
  std::error_code error;
  // The driver's own file, and what WSL has in its place.
  for (const char* const file : {"dev/nvidiactl", "usr/lib/wsl/lib/libcuda.so.1"}) {
    if (std::filesystem::exists(root / file, error)) return true;
  }
  std::filesystem::directory_iterator card(root / "sys/bus/pci/devices", error);
  for (; card != std::filesystem::directory_iterator(); card.increment(error)) {
    // NVIDIA's number, and the class of display controllers.
    if (FirstWord(card->path() / "vendor") == "0x10de" &&
        FirstWord(card->path() / "class").starts_with("0x03")) {
      return true;
    }
  }
  return false;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ParseDevices(const std::string& text) {
  std::vector<std::string> names = absl::StrSplit(text, ',');
  if (text == "auto" || text == "cpu") return names;
  const bool on_cpu = names.front() == "cpu";
  for (auto name = names.begin(); name != names.end(); ++name) {
    // In "cuda:0,1" the bare number is a GPU too.
    const bool is_number =
        name != names.begin() && name->find_first_not_of("0123456789") == std::string::npos;
    const std::optional<int> ordinal = GpuOrdinal(is_number ? "cuda:" + *name : *name);
    if (*name == "auto" || (*name != "cpu" && !ordinal)) {
      return InvalidArgument(
          "expected auto, cpu, cuda, cuda:N or a list such as cuda:0,cuda:1, not '", text, "'");
    }
    if (on_cpu == ordinal.has_value()) {
      return InvalidArgument("a list holds either GPUs or cpu, but '", text, "' has both");
    }
    *name = on_cpu ? absl::StrCat("cpu:", name - names.begin()) : absl::StrCat("cuda:", *ordinal);
    if (std::find(names.begin(), name, *name) != name)
      return InvalidArgument(*name, " comes twice");
  }
  return names;
}

absl::StatusOr<std::unique_ptr<core::Device>> OpenDevice(const std::string& name) {
  if (name.starts_with("cpu")) return core::NewCpuDevice(name);
  absl::StatusOr<std::unique_ptr<core::Device>> gpu = OpenGpu(*GpuOrdinal(name));
  if (gpu.ok()) return gpu;
  if (name != "auto") return WithContext(absl::StrCat("cannot use ", name), gpu.status());
  LogCpuFallback(gpu.status());
  return core::NewCpuDevice();
}

void LogCpuFallback(const absl::Status& cause, const std::filesystem::path& root) {
  const std::string why(cause.message());
  if (!HasNvidiaGpu(root)) {
    spdlog::info("falling back to the CPU: {}", why);
    return;
  }
  spdlog::warn(
      "THIS MACHINE'S GPU CANNOT BE USED, so all work runs on the CPU: {}. Pass --device cuda to "
      "make this an error, or --device cpu to accept it",
      why);
}

}  // namespace linalgd::server
