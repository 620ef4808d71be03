#pragma once

#include "core/cpu/cpu_primitives.h"
#include "core/runtime/device.h"

namespace linalgd::core {

// Does each call's work at once, in the calling thread.
class CpuStream final : public Stream {
 public:
  using Stream::Stream;

  absl::Status Synchronize() override { return absl::OkStatus(); }
  absl::Status Upload(absl::Span<const std::byte> source, std::byte* destination) override;
  absl::Status Download(const std::byte* source, absl::Span<std::byte> destination) override;
  absl::Status Clear(const Memory& memory) override;

  ElementwisePrimitives& elementwise() override { return elementwise_; }
  ReducePrimitives& reductions() override { return reductions_; }
  MatmulPrimitives& products() override { return products_; }
  IndexPrimitives& indexing() override { return indexing_; }
  SortPrimitives& sorting() override { return sorting_; }
  RandomPrimitives& random() override { return random_; }
  LinalgPrimitives& linalg() override { return linalg_; }
  ReplayPrimitives& replays() override { return replays_; }

 private:
  CpuElementwise elementwise_;
  CpuReductions reductions_;
  CpuProducts products_;
  CpuIndexing indexing_;
  CpuSorting sorting_{*this};
  CpuRandom random_;
  CpuLinalg linalg_{*this};
  CpuReplays replays_;
};

}  // namespace linalgd::core
