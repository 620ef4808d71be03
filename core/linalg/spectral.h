#pragma once

#include "core/linalg/algorithm.h"

namespace linalgd::core {

// What eigh and SVD share. Both are A = L^T diag(values) R, with orthonormal rows in L and R. For
// eigh, R is the conjugate of L.
class SpectralAlgorithm : public Algorithm {
 public:
  std::string DescribeFailure(int32_t /*info*/) const final { return "did not converge"; }
  bool FactorizesSingular() const final { return false; }

  Triangle TriangleOf(const Factors& /*f*/, Part /*part*/) const final { return {}; }
  std::vector<Triangle> Triangles(const Factors& /*f*/) const final { return {}; }

  absl::Status Extract(Stream& stream, const Factors& f, Part part,
                       const MutableView& out) const final;
  absl::Status Solve(Stream& stream, const Factors& f, bool adjoint, const View& b,
                     const MutableView& x) const final;

 private:
  // L. For an SVD, R is `f.right`.
  virtual View Left(const Factors& f) const = 0;
};

}  // namespace linalgd::core
