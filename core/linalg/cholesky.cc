// Cholesky's factorization: A = L L^H.

#include "core/array/status_macros.h"
#include "core/linalg/algorithm.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

class Cholesky final : public Algorithm {
 public:
  FactorArrays Arrays(const Factors& f) const override {
    return {{"packed", &Factors::packed, {f.dtype, {f.count, f.rows, f.columns}}}};
  }

  std::string DescribeFailure(int32_t info) const override {
    return absl::StrCat("is not positive definite: its leading minor ", info, " is not positive");
  }
  bool FactorizesSingular() const override { return false; }

  Triangle TriangleOf(const Factors& f, Part /*part*/) const override {
    return {f.top(), /*lower=*/true};
  }
  std::vector<Triangle> Triangles(const Factors& f) const override {
    const Triangle l = TriangleOf(f, Part::kL);
    return {l, l.Adjoint()};
  }

  absl::Status Extract(Stream& /*stream*/, const Factors& f, Part part,
                       const MutableView& /*out*/) const override {
    return NoSuchPart(f, part);
  }

  absl::Status Solve(Stream& stream, const Factors& f, bool /*adjoint*/, const View& b,
                     const MutableView& x) const override {
    const Triangle l = TriangleOf(f, Part::kL);
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(b, x));
    LINALGD_RETURN_IF_ERROR(TriangularSolve(stream, l, x));
    return TriangularSolve(stream, l.Adjoint(), x);
  }
};

}  // namespace

const Algorithm& CholeskyAlgorithm() {
  static const auto* const algorithm = new Cholesky();
  return *algorithm;
}

}  // namespace linalgd::core
