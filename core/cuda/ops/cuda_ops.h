// The GPU's primitives on arrays, each in the file of its family.
#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"

namespace linalgd::core {

class CudaElementwise final : public ElementwisePrimitives {
 public:
  explicit CudaElementwise(CudaStream& stream) : stream_(stream) {}

  absl::Status Fill(const MutableView& x, const std::byte* element) override;
  absl::Status Scal(const MutableView& x, double alpha) override;
  absl::Status Copy(const View& source, const MutableView& destination) override;
  absl::Status Map(MapKind kind, const View& a, const View& b, const MutableView& out) override;

 private:
  CudaStream& stream_;
};

class CudaReductions final : public ReducePrimitives {
 public:
  explicit CudaReductions(CudaStream& stream) : stream_(stream) {}

  absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                      const MutableView& out) override;

 private:
  CudaStream& stream_;
};

class CudaProducts final : public MatmulPrimitives {
 public:
  explicit CudaProducts(CudaStream& stream) : stream_(stream) {}

  absl::Status Matmul(const View& a, const View& b, const MutableView& c) override;

 private:
  CudaStream& stream_;
};

}  // namespace linalgd::core
