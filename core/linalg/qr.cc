// Householder's QR, and least squares with it.

#include "core/array/status_macros.h"
#include "core/linalg/algorithm.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

class Qr final : public Algorithm {
 public:
  FactorArrays Arrays(const Factors& f) const override {
    return {{"packed", &Factors::packed, {f.dtype, {f.count, f.rows, f.columns}}},
            {"tau", &Factors::tau, {f.dtype, {f.count, f.steps()}}}};
  }

  std::string DescribeFailure(int32_t info) const override {
    return absl::StrCat("is rank deficient: column ", info, " depends on those before it");
  }
  bool FactorizesSingular() const override { return true; }

  Triangle TriangleOf(const Factors& f, Part /*part*/) const override { return {f.top()}; }
  std::vector<Triangle> Triangles(const Factors& f) const override {
    return {TriangleOf(f, Part::kR)};
  }

  absl::Status Extract(Stream& stream, const Factors& f, Part part,
                       const MutableView& out) const override {
    if (part != Part::kQ) return NoSuchPart(f, part);
    LINALGD_RETURN_IF_ERROR(Fill(stream, out, 0));
    LINALGD_RETURN_IF_ERROR(Fill(stream, out.With(out.layout.Diagonal()), 1));
    return ApplyQ(stream, f, false, out);
  }

  absl::Status Solve(Stream& stream, const Factors& f, bool adjoint, const View& b,
                     const MutableView& x) const override {
    const Triangle r = TriangleOf(f, Part::kR);
    const auto top = [&](const MutableView& y) { return y.With(y.layout.Sliced(1, 0, f.columns)); };
    if (adjoint) {
      LINALGD_RETURN_IF_ERROR(Fill(stream, x, 0));
      LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(b, top(x)));
      LINALGD_RETURN_IF_ERROR(TriangularSolve(stream, r.Adjoint(), top(x)));
      return ApplyQ(stream, f, false, x);
    }
    LINALGD_ASSIGN_OR_RETURN(const Buffer work, Clone(stream, b));
    LINALGD_RETURN_IF_ERROR(ApplyQ(stream, f, true, work.view()));
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(top(work.view()), x));
    return TriangularSolve(stream, r, x);
  }
};

}  // namespace

const Algorithm& QrAlgorithm() {
  static const auto* const algorithm = new Qr();
  return *algorithm;
}

}  // namespace linalgd::core
