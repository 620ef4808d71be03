// The GPU's primitives on arrays, each in the file of its family.
#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/ops/elementwise.h"
#include "core/ops/index.h"
#include "core/ops/matmul.h"
#include "core/ops/random.h"
#include "core/ops/reduce.h"
#include "core/ops/sort.h"

namespace linalgd::core {

class CudaElementwise final : public ElementwisePrimitives {
 public:
  explicit CudaElementwise(CudaStream& stream) : stream_(stream) {}

  absl::Status Fill(const MutableView& x, const std::byte* element) override;
  absl::Status Scal(const MutableView& x, double alpha) override;
  absl::Status Copy(const View& source, const MutableView& destination) override;
  absl::Status Map(const MapCall& call, const MutableView& out) override;
  absl::Status Evaluate(const Expression& expression, absl::Span<const View> inputs,
                        const MutableView& out, absl::Span<const MutableView> extras) override;

 private:
  CudaStream& stream_;
};

class CudaReductions final : public ReducePrimitives {
 public:
  explicit CudaReductions(CudaStream& stream) : stream_(stream) {}

  absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                      const MutableView& out) override;
  absl::Status ReduceExpression(const ExpressionReduction& reduction) override;
  absl::Status Scan(ReduceKind kind, const View& x, const MutableView& out) override;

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

class CudaIndexing final : public IndexPrimitives {
 public:
  explicit CudaIndexing(CudaStream& stream) : stream_(stream) {}

  absl::Status AddOffsets(const View& indices, int64_t extent, int64_t stride,
                          const MutableView& offsets, std::byte* fault) override;
  absl::Status Gather(const View& block, const View& offsets, const MutableView& out) override;
  absl::Status Scatter(const View& values, const View& offsets, const MutableView& block) override;
  absl::Status Compress(const View& mask, const std::optional<View>& x, const MutableView& out,
                        std::byte* found) override;

 private:
  CudaStream& stream_;
};

class CudaSorting final : public SortPrimitives {
 public:
  explicit CudaSorting(CudaStream& stream) : stream_(stream) {}

  absl::Status Sort(const View& x, bool indices, const MutableView& out) override;
  absl::Status Search(const View& sorted, const View& values, bool right,
                      const MutableView& out) override;

 private:
  CudaStream& stream_;
};

class CudaRandom final : public RandomPrimitives {
 public:
  explicit CudaRandom(CudaStream& stream) : stream_(stream) {}

  absl::Status Random(const RandomDraw& draw, const MutableView& out) override;

 private:
  CudaStream& stream_;
};

}  // namespace linalgd::core
