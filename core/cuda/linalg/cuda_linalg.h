#pragma once

#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/primitives.h"

namespace linalgd::core {

class CudaLinalg final : public LinalgPrimitives {
 public:
  explicit CudaLinalg(CudaStream& stream) : stream_(stream) {}

  // factor.cc
  absl::Status Factor(const View& a, Factors& factors) override;
  absl::Status Adopt(Factors& factors) override;

  // triangular/triangular.cc
  absl::Status TriangularSolve(const Triangle& triangle, const MutableView& x) override;

  // solve.cc
  absl::Status CopyTriangle(const Triangle& triangle, const MutableView& out) override;
  absl::Status Permute(const Factors& lu, bool inverse, const View& in,
                       const MutableView& out) override;
  absl::Status ApplyQ(const Factors& qr, bool transpose, const MutableView& x) override;
  absl::Status DivideByValues(const Factors& spectral, const MutableView& x) override;
  absl::Status Logdet(const Factors& factors, int power, const MutableView& out) override;
  absl::StatusOr<bool> FusedRcond(const Factors& factors, const MutableView& out) override;
  absl::StatusOr<bool> FusedSolve(const Factors& factors, bool transpose, const View& b,
                                  const MutableView& x) override;

 private:
  CudaStream& stream_;
};

}  // namespace linalgd::core
