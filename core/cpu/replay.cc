// The CPU has no launches to spare. It replays by doing the work again, so that programs take one
// way on both back ends.

#include <utility>

#include "core/array/loop_nest.h"
#include "core/cpu/cpu_primitives.h"

namespace linalgd::core {
namespace {

class RepeatedWork final : public Recording {
 public:
  explicit RepeatedWork(std::function<absl::Status()> work) : work_(std::move(work)) {}

  absl::Status Replay() override { return work_(); }

 private:
  const std::function<absl::Status()> work_;
};

}  // namespace

absl::Status CpuReplays::Check(const View& integers, const RangeCheck& check) {
  if (fault_.check != 0) return absl::OkStatus();
  const Layout places = Layout::Contiguous(integers.shape());
  const LoopNest nest = PlanLoops({&places, &integers.layout});
  const int inner = nest.rank - 1;
  const bool wide = integers.dtype == DType::kI64;
  ForEachRun(nest, [&](const auto& at) {
    for (int64_t i = 0; i < nest.extents[inner]; ++i) {
      const int64_t position = at[1] + i * nest.strides[1][inner];
      const int64_t value = wide ? reinterpret_cast<const int64_t*>(integers.base)[position]
                                 : reinterpret_cast<const int32_t*>(integers.base)[position];
      if (value >= check.lowest && value <= check.highest) continue;
      if (fault_.count++ == 0) fault_ = {check.id, 1, at[0] + i, value};
    }
  });
  return absl::OkStatus();
}

absl::StatusOr<Fault> CpuReplays::TakeFault() { return std::exchange(fault_, {}); }

absl::StatusOr<std::unique_ptr<Recording>> CpuReplays::Record(std::function<absl::Status()> work) {
  return std::make_unique<RepeatedWork>(std::move(work));
}

}  // namespace linalgd::core
