#include "core/cuda/ops/replay/replay.h"

#include <utility>

#include "core/cuda/ops/loops.h"
#include "core/cuda/ops/replay/kernels.h"
#include "core/cuda/runtime/cuda_graph.h"
#include "core/cuda/runtime/cuda_status.h"

namespace linalgd::core {
namespace {

using kernels::FaultWords;

static_assert(kMaxElementsPerOp < FaultWords::kEnd);

class GraphRecording final : public Recording {
 public:
  GraphRecording(const CudaStream& stream, std::unique_ptr<CudaGraph> graph)
      : stream_(stream), graph_(std::move(graph)) {}
  ~GraphRecording() override { stream_.owner().Enter(); }

  absl::Status Replay() override { return graph_->Launch(stream_.queue()); }

 private:
  const CudaStream& stream_;
  const std::unique_ptr<CudaGraph> graph_;
};

}  // namespace

absl::Status CudaReplays::MakeFaultWords() {
  if (fault_.size() > 0) return absl::OkStatus();
  LINALGD_ASSIGN_OR_RETURN(Memory words, stream_.AllocateOutsideQuotas(sizeof(FaultWords)));
  LINALGD_RETURN_IF_ERROR(stream_.Clear(words));
  fault_ = std::move(words);
  return absl::OkStatus();
}

absl::Status CudaReplays::Check(const View& integers, const RangeCheck& check) {
  LINALGD_RETURN_IF_ERROR(MakeFaultWords());
  const Layout places = Layout::Contiguous(integers.shape());
  const Loops loops = Loops::Over({{&places, 1}, {&integers.layout, integers.dtype.size()}});
  const kernels::CheckPlan plan = {.integers = integers.base + loops.offsets[1],
                                   .wide = integers.dtype == DType::kI64,
                                   .indexer = loops.ToIndexer(),
                                   .count = loops.count(),
                                   .id = check.id,
                                   .lowest = check.lowest,
                                   .highest = check.highest,
                                   .fault = fault_.as<FaultWords>()};
  return CudaStatus(kernels::LaunchCheck(stream_.queue(), plan), "checking");
}

absl::StatusOr<Fault> CudaReplays::TakeFault() {
  LINALGD_RETURN_IF_ERROR(MakeFaultWords());
  FaultWords words = {};
  LINALGD_RETURN_IF_ERROR(
      stream_.Download(fault_.data(), {reinterpret_cast<std::byte*>(&words), sizeof(words)}));
  if (words.check == 0) return Fault{};
  LINALGD_RETURN_IF_ERROR(stream_.Clear(fault_));
  uint64_t value = 0;
  for (int i = 0; i < FaultWords::kPieces; ++i) {
    value |= (words.first[i] & FaultWords::kPieceMask) << (i * FaultWords::kPieceBits);
  }
  return Fault{
      .check = words.check,
      .count = static_cast<int64_t>(words.count),
      .place = FaultWords::kEnd - static_cast<int64_t>(words.first[0] >> FaultWords::kPieceBits),
      .value = static_cast<int64_t>(value)};
}

absl::StatusOr<std::unique_ptr<Recording>> CudaReplays::Record(std::function<absl::Status()> work) {
  LINALGD_RETURN_IF_ERROR(MakeFaultWords());
  stream_.owner().Enter();
  LINALGD_ASSIGN_OR_RETURN(std::unique_ptr<CudaGraph> graph, CudaGraph::Capture(work));
  return std::make_unique<GraphRecording>(stream_, std::move(graph));
}

}  // namespace linalgd::core
