#include <algorithm>

#include "core/array/status_macros.h"
#include "core/linalg/calculation.h"
#include "core/linalg/complex.h"
#include "core/linalg/factorization.h"

namespace linalgd::core {
namespace {

using enum MapKind;

// Whether the permutation of each LU is odd: bool [count, 1, 1].
View IsOdd(Calculation& c, const Factors& lu) {
  const View rows = {lu.permutation.data(), DType::kI32,
                     Layout::Contiguous({lu.count, 1, lu.rows})};
  const View one = c.Constant(DType::kF32, 1);
  const View places = c.RunningSums(one.With({0, {1, 1, lu.rows}, {0, 0, 0}}));
  const MutableView inverted = c.Map(kGreater, {Transposed(rows), rows});
  c.MapInto(kBitwiseAnd, {inverted, c.Map(kLess, {Transposed(places), places})}, inverted);
  const View inversions = c.Reduce(ReduceKind::kSum, inverted, {1, 2});
  return c.Clone(c.Map(kBitwiseAnd, {inversions, c.Constant(DType::kI64, 1)}), DType::kBool);
}

// As LinalgPrimitives::Logdet, for complex factors.
absl::Status ComplexLogdet(Stream& stream, const Factors& f, int power, const MutableView& out) {
  const MutableView signs = out.With(Layout::Contiguous({f.count, 1, 1}));
  const MutableView logs = out.With(Layout::Contiguous({f.count, 1, 1}, f.count));
  Calculation c(stream);
  c.Fill(signs, 1);
  c.Fill(logs, 0);
  if (f.rows == 0) return c.status();
  const MutableView diagonal = c.Clone(DiagonalRows(f.packed_view()), DType::kC128);
  const View sum = c.Reduce(ReduceKind::kSum, RealParts(c.Map(kLog, {diagonal})), {2});
  c.Copy(c.Map(kMultiply, {sum, c.Constant(DType::kF64, power)}), logs);
  View sign = c.Map(kSign, {c.Reduce(ReduceKind::kProd, c.Map(kSign, {diagonal}), {2})});
  if (f.permutation.size() > 0) {
    const View opposite = c.Map(kSubtract, {c.Constant(sign.dtype, 0), sign});
    sign = c.Map(kWhere, {IsOdd(c, f), opposite, sign});
  }
  c.Copy(sign, signs);
  return c.status();
}

}  // namespace

absl::StatusOr<Buffer> Factorization::Logdet(Stream& stream, bool allow_failed,
                                             DeferredChecks* checks) const {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, LogdetResult(type_));
  LINALGD_ASSIGN_OR_RETURN(const bool any_failed,
                           CheckFailures(stream, Singular::kAccepted, allow_failed, checks));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  if (factors_.count == 0) return result;
  const MutableView out = result.view({2, factors_.count});
  // How many of the triangles have the diagonal of `packed`. The others have ones.
  const auto power = static_cast<int>(
      std::ranges::count(algorithm().Triangles(factors_), false, &Triangle::unit_diagonal));
  LINALGD_RETURN_IF_ERROR(type.dtype.is_complex() ? ComplexLogdet(stream, factors_, power, out)
                                                  : stream.linalg().Logdet(factors_, power, out));
  if (any_failed) {
    LINALGD_RETURN_IF_ERROR(SetFailedToNan(stream, Singular::kAccepted,
                                           out.With(out.layout.Transposed()), checks == nullptr));
  }
  return result;
}

}  // namespace linalgd::core
