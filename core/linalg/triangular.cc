// A triangular matrix as its own factorization.

#include "core/linalg/triangular.h"

#include "core/array/status_macros.h"
#include "core/linalg/algorithm.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

using enum MapKind;

class Triangular final : public Algorithm {
 public:
  FactorArrays Arrays(const Factors& f) const override {
    return {{"packed", &Factors::packed, {f.dtype, {f.count, f.rows, f.columns}}}};
  }

  absl::Status Compute(Stream& stream, const View& a, Factors& f) const override {
    return TakeTriangle(stream, a, f);
  }

  std::string DescribeFailure(int32_t info) const override {
    return absl::StrCat("is singular: element ", info, " of its diagonal is zero");
  }
  bool FactorizesSingular() const override { return true; }

  Triangle TriangleOf(const Factors& f, Part part) const override {
    return {f.top(), /*lower=*/part == Part::kL};
  }
  std::vector<Triangle> Triangles(const Factors& f) const override {
    return {TriangleOf(f, RowOf(f.method).triangles[0])};
  }

  absl::Status Extract(Stream& /*stream*/, const Factors& f, Part part,
                       const MutableView& /*out*/) const override {
    return NoSuchPart(f, part);
  }

  absl::Status Solve(Stream& stream, const Factors& f, bool adjoint, const View& b,
                     const MutableView& x) const override {
    const Triangle triangle = Triangles(f)[0];
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(b, x));
    return TriangularSolve(stream, adjoint ? triangle.Adjoint() : triangle, x);
  }
};

}  // namespace

const Algorithm& TriangularAlgorithm() {
  static const auto* const algorithm = new Triangular();
  return *algorithm;
}

MutableView InfoOf(const Factors& f) {
  return {f.info.data(), DType::kI32, Layout::Contiguous({f.count, 1, 1})};
}

void NoteFailures(Calculation& c, const View& other, const MutableView& info) {
  c.MapInto(kWhere, {c.Map(kLogicalNot, {info}), other, info}, info);
}

void NoteNotFinite(Calculation& c, const View& x, const MutableView& info) {
  // The mean of finite numbers is finite, and takes one pass.
  const View finite = c.Map(kIsfinite, {c.Reduce(ReduceKind::kMean, x, {1, 2})});
  const View passed = c.Constant(DType::kI32, 0);
  NoteFailures(c, c.Map(kWhere, {finite, passed, c.Constant(DType::kI32, kInfoNotFinite)}), info);
}

void NoteFailedStep(Calculation& c, const View& passed, const MutableView& info) {
  // Behind one that passes, the place of the first smallest is the step, or else 0.
  const int64_t n = passed.shape()[2];
  const MutableView steps = c.New({DType::kF32, {passed.shape()[0], 1, n + 1}});
  c.Fill(Slice(steps, 2, 0, 1), 1);
  c.Copy(passed, Slice(steps, 2, 1, n));
  NoteFailures(c, c.Clone(c.Reduce(ReduceKind::kArgmin, steps, {2}), DType::kI32), info);
}

void NoteBadTriangle(Calculation& c, const Factors& f) {
  NoteNotFinite(c, f.packed_view(), InfoOf(f));
  const View diagonal = DiagonalRows(f.packed_view());
  const View passed = f.method == Method::kCholesky
                          ? c.Map(kEqual, {c.Map(kSign, {diagonal}), c.Constant(f.dtype, 1)})
                          : c.Map(kNotEqual, {diagonal, c.Constant(f.dtype, 0)});
  NoteFailedStep(c, passed, InfoOf(f));
}

absl::Status TakeTriangle(Stream& stream, const View& a, Factors& f) {
  const bool lower = RowOf(f.method).triangles[0] == Part::kL;
  LINALGD_RETURN_IF_ERROR(CopyTriangle(stream, {a, lower}, f.packed_view()));
  Calculation c(stream);
  c.Fill(InfoOf(f), 0);
  NoteBadTriangle(c, f);
  LINALGD_RETURN_IF_ERROR(c.status());
  return stream.linalg().Adopt(f);
}

}  // namespace linalgd::core
