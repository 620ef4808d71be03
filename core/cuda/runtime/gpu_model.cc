#include "core/cuda/runtime/gpu_model.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_join.h"
#include "core/array/status_macros.h"

namespace linalgd::core {

absl::StatusOr<GpuModel> Emulate(std::string_view name, const GpuModel& real,
                                 int built_architecture) {
  const std::string setting = absl::StrCat(kEmulatedGpuVariable, "=", std::string(name));
  const OlderGpu* const older = std::ranges::find(kOlderGpus, name, &OlderGpu::name);
  if (older == std::end(kOlderGpus)) {
    const auto append = [](std::string* text, const OlderGpu& gpu) { text->append(gpu.name); };
    return InvalidArgument(setting, ": expected one of ", absl::StrJoin(kOlderGpus, ", ", append));
  }
  GpuModel model = older->model;
  if (real.architecture < model.architecture || real.shared_bytes < model.shared_bytes) {
    return FailedPrecondition(setting, ": this GPU is older, or has less shared memory");
  }
  if (built_architecture != older->built_architecture) {
    return FailedPrecondition(setting, " needs the programs in bin/ptx", older->built_architecture,
                              ", which the target of that name builds");
  }
  model.emulated = true;
  return model;
}

}  // namespace linalgd::core
