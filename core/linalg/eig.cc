// Eigenvalues and right eigenvectors of any square matrices: A V = V diag(W).

#include "core/linalg/eig.h"

#include "core/linalg/algorithm.h"
#include "core/linalg/calculation.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

class Eig final : public Algorithm {
 public:
  FactorArrays Arrays(const Factors& f) const override {
    FactorArrays arrays = {{"values", &Factors::values, f.values_view().type()}};
    if (!f.values_only) arrays.push_back({"right", &Factors::right, f.right_view().type()});
    return arrays;
  }

  std::string DescribeFailure(int32_t /*info*/) const override { return "did not converge"; }
  bool FactorizesSingular() const override { return false; }

  Triangle TriangleOf(const Factors& /*f*/, Part /*part*/) const override { return {}; }
  std::vector<Triangle> Triangles(const Factors& /*f*/) const override { return {}; }

  absl::Status Extract(Stream& stream, const Factors& f, Part part,
                       const MutableView& out) const override {
    if (part == Part::kW) return Copy(stream, f.values_view(), out);
    return part == Part::kV ? CopyEigenvectors(stream, f, Transposed(out)) : NoSuchPart(f, part);
  }

  absl::Status Solve(Stream& /*stream*/, const Factors& /*f*/, bool /*adjoint*/, const View& /*b*/,
                     const MutableView& /*x*/) const override {
    return absl::InternalError("eig cannot solve");
  }
};

}  // namespace

const Algorithm& EigAlgorithm() {
  static const auto* const algorithm = new Eig();
  return *algorithm;
}

absl::Status CopyEigenvectors(Stream& stream, const Factors& f, const MutableView& out) {
  using enum MapKind;
  Calculation c(stream);
  c.Copy(f.right_view(), out);
  if (f.dtype.is_complex() || f.rows == 1) return c.status();
  const auto first = [&](const MutableView& x) { return Slice(x, 1, 0, f.rows - 1); };
  const auto second = [&](const MutableView& x) { return Slice(x, 1, 1, f.rows - 1); };
  const MutableView turns = ImaginaryParts(f.values_view());
  const View zero = c.Constant(f.dtype, 0);
  const View paired = c.Map(kGreater, {first(turns.With(turns.layout.WithNewAxis(2))), zero});
  const View real = first(f.right_view());
  const View imaginary = second(f.right_view());
  const auto set = [&](const View& values, const MutableView& parts) {
    c.MapInto(kWhere, {paired, values, parts}, parts);
  };
  set(imaginary, first(ImaginaryParts(out)));
  set(real, second(RealParts(out)));
  set(c.Map(kNegate, {imaginary}), second(ImaginaryParts(out)));
  return c.status();
}

}  // namespace linalgd::core
