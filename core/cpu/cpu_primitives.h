// The CPU's primitives. Each does its work at once, in the calling thread.
#pragma once

#include "core/linalg/primitives.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"

namespace linalgd::core {

class CpuElementwise final : public ElementwisePrimitives {
 public:
  absl::Status Fill(const MutableView& x, const std::byte* element) override;
  absl::Status Scal(const MutableView& x, double alpha) override;
  absl::Status Copy(const View& source, const MutableView& destination) override;
  absl::Status Map(MapKind kind, const View& a, const View& b, const MutableView& out) override;
};

class CpuReductions final : public ReducePrimitives {
 public:
  absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                      const MutableView& out) override;
};

class CpuProducts final : public MatmulPrimitives {
 public:
  absl::Status Matmul(const View& a, const View& b, const MutableView& c) override;
};

class CpuLinalg final : public LinalgPrimitives {
 public:
  // Workspaces come from `stream`.
  explicit CpuLinalg(Stream& stream) : stream_(stream) {}

  // factor.cc
  absl::Status Factor(const View& a, Factors& factors) override;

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
