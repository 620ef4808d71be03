#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/ops/replay.h"

namespace linalgd::core {

// A recording is a CUDA graph.
class CudaReplays final : public ReplayPrimitives {
 public:
  explicit CudaReplays(CudaStream& stream) : stream_(stream) {}

  absl::Status Check(const View& integers, const RangeCheck& check) override;
  absl::StatusOr<Fault> TakeFault() override;
  absl::StatusOr<std::unique_ptr<Recording>> Record(std::function<absl::Status()> work) override;

 private:
  absl::Status MakeFaultWords();

  CudaStream& stream_;
  Memory fault_;  // Made at first use. Graphs have its address.
};

}  // namespace linalgd::core
