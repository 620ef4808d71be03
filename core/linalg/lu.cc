// LU with partial pivoting: A[P] = L U.

#include "core/array/status_macros.h"
#include "core/linalg/algorithm.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

class Lu final : public Algorithm {
 public:
  FactorArrays Arrays(const Factors& f) const override {
    return {{"packed", &Factors::packed, {f.dtype, {f.count, f.rows, f.columns}}},
            {"permutation", &Factors::permutation, {DType::kI32, {f.count, f.rows}}}};
  }

  std::string DescribeFailure(int32_t info) const override {
    return absl::StrCat("is singular: pivot ", info, " is zero");
  }
  bool FactorizesSingular() const override { return true; }

  Triangle TriangleOf(const Factors& f, Part part) const override {
    return {f.top(), /*lower=*/part == Part::kL, /*unit_diagonal=*/part == Part::kL};
  }
  std::vector<Triangle> Triangles(const Factors& f) const override {
    return {TriangleOf(f, Part::kL), TriangleOf(f, Part::kU)};
  }

  absl::Status Extract(Stream& stream, const Factors& f, Part part,
                       const MutableView& out) const override {
    if (part != Part::kP) return NoSuchPart(f, part);
    return stream.elementwise().Copy({f.permutation.data(), DType::kI32, out.layout}, out);
  }

  absl::Status Solve(Stream& stream, const Factors& f, bool adjoint, const View& b,
                     const MutableView& x) const override {
    LinalgPrimitives& linalg = stream.linalg();
    const Triangle l = TriangleOf(f, Part::kL);
    const Triangle u = TriangleOf(f, Part::kU);
    if (!adjoint) {
      LINALGD_RETURN_IF_ERROR(linalg.Permute(f, false, AsRealColumns(b), AsRealColumns(x)));
      LINALGD_RETURN_IF_ERROR(TriangularSolve(stream, l, x));
      return TriangularSolve(stream, u, x);
    }
    LINALGD_ASSIGN_OR_RETURN(const Buffer work, Clone(stream, b));
    LINALGD_RETURN_IF_ERROR(TriangularSolve(stream, u.Adjoint(), work.view()));
    LINALGD_RETURN_IF_ERROR(TriangularSolve(stream, l.Adjoint(), work.view()));
    return linalg.Permute(f, true, AsRealColumns(work.view()), AsRealColumns(x));
  }
};

}  // namespace

const Algorithm& LuAlgorithm() {
  static const auto* const algorithm = new Lu();
  return *algorithm;
}

}  // namespace linalgd::core
