// The CPU's primitives. Each does its work at once, in the calling thread.
#pragma once

#include "core/linalg/primitives.h"
#include "core/ops/elementwise.h"
#include "core/ops/index.h"
#include "core/ops/matmul.h"
#include "core/ops/random.h"
#include "core/ops/reduce.h"
#include "core/ops/replay.h"
#include "core/ops/sort.h"

namespace linalgd::core {

class CpuElementwise final : public ElementwisePrimitives {
 public:
  absl::Status Fill(const MutableView& x, const std::byte* element) override;
  absl::Status Scal(const MutableView& x, double alpha) override;
  absl::Status Copy(const View& source, const MutableView& destination) override;
  absl::Status Map(const MapCall& call, const MutableView& out) override;
  absl::Status Evaluate(const Expression& expression, absl::Span<const View> inputs,
                        const MutableView& out, absl::Span<const MutableView> extras) override;
};

class CpuReductions final : public ReducePrimitives {
 public:
  absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                      const MutableView& out) override;
  absl::Status ReduceExpression(const ExpressionReduction& reduction) override;
  absl::Status Scan(ReduceKind kind, const View& x, const MutableView& out) override;
};

class CpuProducts final : public MatmulPrimitives {
 public:
  absl::Status Matmul(const View& a, const View& b, const MutableView& c) override;
};

class CpuIndexing final : public IndexPrimitives {
 public:
  absl::Status AddOffsets(const View& indices, int64_t extent, int64_t stride,
                          const MutableView& offsets, std::byte* fault) override;
  absl::Status Gather(const View& block, const View& offsets, const MutableView& out) override;
  absl::Status Scatter(const View& values, const View& offsets, const MutableView& block) override;
  absl::Status Compress(const View& mask, const std::optional<View>& x, const MutableView& out,
                        std::byte* found) override;
};

class CpuSorting final : public SortPrimitives {
 public:
  // Workspaces come from `stream`.
  explicit CpuSorting(Stream& stream) : stream_(stream) {}

  absl::Status Sort(const View& x, bool indices, const MutableView& out) override;
  absl::Status Search(const View& sorted, const View& values, bool right,
                      const MutableView& out) override;

 private:
  Stream& stream_;
};

class CpuRandom final : public RandomPrimitives {
 public:
  absl::Status Random(const RandomDraw& draw, const MutableView& out) override;
};

class CpuReplays final : public ReplayPrimitives {
 public:
  absl::Status Check(const View& integers, const RangeCheck& check) override;
  absl::StatusOr<Fault> TakeFault() override;
  absl::StatusOr<std::unique_ptr<Recording>> Record(std::function<absl::Status()> work) override;

 private:
  Fault fault_;
};

class CpuLinalg final : public LinalgPrimitives {
 public:
  // Workspaces come from `stream`.
  explicit CpuLinalg(Stream& stream) : stream_(stream) {}

  // factor.cc
  absl::Status Factor(const View& a, Factors& factors) override;
  absl::Status Adopt(Factors& factors) override;

  // solve.cc
  absl::Status CopyTriangle(const Triangle& triangle, const MutableView& out) override;
  absl::Status TriangularSolve(const Triangle& triangle, const MutableView& x) override;
  absl::Status Permute(const Factors& lu, bool inverse, const View& in,
                       const MutableView& out) override;
  absl::Status ApplyQ(const Factors& qr, bool transpose, const MutableView& x) override;
  absl::Status DivideByValues(const Factors& spectral, const MutableView& x) override;
  absl::Status Logdet(const Factors& factors, int power, const MutableView& out) override;

 private:
  Stream& stream_;
};

}  // namespace linalgd::core
