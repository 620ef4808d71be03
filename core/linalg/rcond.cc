// Rcond. A factorization does not keep A, so the norms of A and of its inverse both come from
// applying the triangular factors to a few vectors. Neither norm depends on the order of the rows.

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>
#include <type_traits>
#include <vector>

#include "core/array/status_macros.h"
#include "core/linalg/complex.h"
#include "core/linalg/factorization.h"
#include "core/linalg/primitives.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/reduce.h"

namespace linalgd::core {
namespace {

// Up to this order, applying an operator to the identity costs about as much as an estimate.
constexpr int64_t kLargestExactOrder = 32;
constexpr int kMaxAscents = 5;

// The host's vectors hold `Number`s: double, or its complex numbers.
using Complex = std::complex<double>;

double Sign(double x) { return x < 0 ? -1 : 1; }
Complex Sign(Complex x) { return x == 0.0 ? 1 : x / std::abs(x); }

absl::StatusOr<Buffer> Upload(Stream& stream, const ArrayType& type, const std::vector<double>& x) {
  return FromDoubles(stream, type, x);
}
absl::StatusOr<Buffer> Upload(Stream& stream, const ArrayType& type,
                              const std::vector<Complex>& x) {
  LINALGD_ASSIGN_OR_RETURN(const HostArray host, HostArray::FromValues(type.shape, x));
  LINALGD_ASSIGN_OR_RETURN(const Buffer wide, Buffer::FromHost(stream, host));
  return Clone(stream, wide.view(), type.dtype);
}

template <typename Number>
std::vector<Number> NumbersOf(const HostArray& array) {
  if constexpr (std::is_same_v<Number, double>) {
    return array.ToDoubles();
  } else {
    return VisitFactorizable(array.dtype(), [&]<typename T>(T) {
      return std::vector<Complex>(array.values<T>().begin(), array.values<T>().end());
    });
  }
}

// Applies `count` operators of order n, or their adjoints, each to its own x [n, k].
template <typename Number>
using Operators =
    std::function<absl::StatusOr<std::vector<Number>>(std::vector<Number> x, bool adjoint)>;

// Raises each of `norms` to `weight` times the largest 1-norm among its operator's columns of `y`.
template <typename Number>
void RaiseToColumnNorms(const std::vector<Number>& y, int64_t n, double weight,
                        std::vector<double>& norms) {
  const int64_t count = std::ssize(norms);
  const int64_t k = std::ssize(y) / count / n;
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t column = 0; column < k; ++column) {
      double sum = 0;
      for (int64_t row = 0; row < n; ++row) sum += std::abs(y[(i * n + row) * k + column]);
      norms[i] = std::isnan(sum) ? std::numeric_limits<double>::infinity()
                                 : std::max(norms[i], weight * sum);
    }
  }
}

// The 1-norms of the operators: exact for a small order, and else from below, by Hager's ascent and
// Higham's alternating vector.
template <typename Number>
absl::StatusOr<std::vector<double>> OneNorms(const Operators<Number>& apply, int64_t count,
                                             int64_t n) {
  std::vector<double> norms(count, 0.0);
  if (n <= kLargestExactOrder) {
    std::vector<Number> identity(count * n * n, 0.0);
    for (int64_t row = 0; row < count * n; ++row) identity[row * n + row % n] = 1;
    LINALGD_ASSIGN_OR_RETURN(const std::vector<Number> y, apply(std::move(identity), false));
    RaiseToColumnNorms(y, n, 1, norms);
    return norms;
  }

  std::vector<Number> x(count * n, 1.0 / n);
  for (int ascent = 0; ascent < kMaxAscents; ++ascent) {
    LINALGD_ASSIGN_OR_RETURN(std::vector<Number> y, apply(x, false));
    RaiseToColumnNorms(y, n, 1, norms);
    for (Number& value : y) value = Sign(value);
    LINALGD_ASSIGN_OR_RETURN(const std::vector<Number> slope, apply(std::move(y), true));
    std::vector<Number> next(count * n, 0.0);
    for (auto first = slope.begin(); first != slope.end(); first += n) {
      const auto steepest = std::max_element(
          first, first + n, [](Number a, Number b) { return std::abs(a) < std::abs(b); });
      next[steepest - slope.begin()] = 1;
    }
    if (next == x) break;
    x = std::move(next);
  }
  for (int64_t row = 0; row < count * n; ++row) {
    x[row] = (row % n % 2 == 0 ? 1 : -1) * (1 + static_cast<double>(row % n) / (n - 1));
  }
  LINALGD_ASSIGN_OR_RETURN(const std::vector<Number> y, apply(std::move(x), false));
  RaiseToColumnNorms(y, n, 2.0 / (3 * n), norms);
  return norms;
}

// The reciprocal condition numbers of the product of `factors`, which are square.
template <typename Number>
absl::StatusOr<std::vector<double>> RcondOfProduct(Stream& stream,
                                                   const std::vector<Triangle>& factors) {
  const ArrayType type = factors[0].matrices.type();
  const int64_t count = type.shape[0];
  const int64_t n = type.shape[1];
  if (n == 0) return std::vector<double>(count, 1.0);

  // Calls `step(factor, y)` for each factor, from the first or from the last, and returns y.
  const auto chain = [&](const std::vector<Number>& x, bool from_first,
                         const auto& step) -> absl::StatusOr<std::vector<Number>> {
    const Shape shape = {count, n, std::ssize(x) / count / n};
    LINALGD_ASSIGN_OR_RETURN(Buffer y, Upload(stream, {type.dtype, shape}, x));
    for (size_t i = 0; i < factors.size(); ++i) {
      LINALGD_RETURN_IF_ERROR(step(from_first ? i : factors.size() - 1 - i, y));
    }
    LINALGD_ASSIGN_OR_RETURN(const HostArray result, ToHost(stream, y.view()));
    return NumbersOf<Number>(result);
  };

  std::vector<Buffer> dense;
  for (const Triangle& factor : factors) {
    LINALGD_ASSIGN_OR_RETURN(Buffer copy, Buffer::Uninitialized(stream, type));
    LINALGD_RETURN_IF_ERROR(CopyTriangle(stream, factor, copy.view()));
    dense.push_back(std::move(copy));
  }
  // Sums of n elements near the top of the range must not overflow.
  const double shrink = std::ldexp(1.0, -std::ilogb(n) - 3);
  const Operators<Number> multiply = [&](std::vector<Number> x, bool adjoint) {
    for (Number& value : x) value *= shrink;
    return chain(x, adjoint, [&](size_t i, Buffer& y) {
      const View a = dense[i].view();
      LINALGD_ASSIGN_OR_RETURN(
          y, Multiply(stream, adjoint ? a.With(a.layout.Transposed()) : a, adjoint, y.view()));
      return absl::OkStatus();
    });
  };
  LINALGD_ASSIGN_OR_RETURN(std::vector<double> scales, OneNorms(multiply, count, n));

  // Right-hand sides the size of the norm's root keep both ends of the solve far from the limits.
  for (double& scale : scales) scale = std::sqrt(scale);
  const Operators<Number> divide = [&](std::vector<Number> x, bool adjoint) {
    const size_t per_matrix = x.size() / count;
    for (size_t i = 0; i < x.size(); ++i) x[i] *= scales[i / per_matrix];
    return chain(x, !adjoint, [&](size_t i, Buffer& y) {
      return TriangularSolve(stream, adjoint ? factors[i].Adjoint() : factors[i], y.view());
    });
  };
  LINALGD_ASSIGN_OR_RETURN(std::vector<double> result, OneNorms(divide, count, n));
  for (int64_t i = 0; i < count; ++i) {
    const double condition = result[i] * scales[i] / shrink;
    result[i] = condition > 0 ? std::min(1 / condition, 1.0) : 0;
  }
  return result;
}

// The size of the smallest of each matrix's values over that of the largest, or 0 for zeros.
absl::Status RatioOfValues(Stream& stream, const Factors& f, const MutableView& out) {
  if (f.steps() == 0) return Fill(stream, out, 1);
  LINALGD_ASSIGN_OR_RETURN(const Buffer sizes, Map(stream, MapKind::kAbs, f.values_view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer smallest,
                           Reduce(stream, ReduceKind::kMin, sizes.view(), 1));
  LINALGD_ASSIGN_OR_RETURN(const Buffer largest, Reduce(stream, ReduceKind::kMax, sizes.view(), 1));
  LINALGD_RETURN_IF_ERROR(VisitReal(out.dtype, [&]<typename T>(T) {
    return Fill(stream, out, std::numeric_limits<T>::denorm_min());
  }));
  LINALGD_RETURN_IF_ERROR(MapInto(stream, MapKind::kMaximum, out, largest.view(), out));
  return MapInto(stream, MapKind::kDivide, smallest.view(), out, out);
}

}  // namespace

absl::StatusOr<Buffer> Factorization::Rcond(Stream& stream) const {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, RcondResult(type_));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  if (factors_.count == 0) return result;
  const MutableView out = result.view({factors_.count});
  if (RowOf(type_.method).spectral) {
    LINALGD_RETURN_IF_ERROR(RatioOfValues(stream, factors_, out));
    LINALGD_ASSIGN_OR_RETURN(const bool any_failed,
                             CheckFailures(stream, Singular::kAccepted, true));
    if (any_failed) LINALGD_RETURN_IF_ERROR(SetFailedToNan(stream, Singular::kAccepted, out));
    return result;
  }
  LINALGD_ASSIGN_OR_RETURN(const bool fused, stream.linalg().FusedRcond(factors_, out));
  if (fused) return result;

  const int64_t n = factors_.columns;
  const auto compute = [&](int64_t first, absl::Span<const int32_t> info) {
    const int64_t count = std::ssize(info);
    std::vector<Triangle> factors = algorithm().Triangles(factors_);
    for (Triangle& factor : factors) {
      factor.matrices.layout = factor.matrices.layout.Sliced(0, first, count);
    }
    LINALGD_ASSIGN_OR_RETURN(std::vector<double> values,
                             factors_.dtype.is_complex() ? RcondOfProduct<Complex>(stream, factors)
                                                         : RcondOfProduct<double>(stream, factors));
    for (int64_t i = 0; i < count; ++i) {
      if (info[i] == 0) continue;
      values[i] =
          IsUnusable(info[i], Singular::kAccepted) ? std::numeric_limits<double>::quiet_NaN() : 0;
    }
    LINALGD_ASSIGN_OR_RETURN(const Buffer piece,
                             FromDoubles(stream, {type.dtype, {count}}, values));
    return Copy(stream, piece.view(), result.view().With(Layout::Contiguous({count}, first)));
  };
  LINALGD_RETURN_IF_ERROR(ForEachSlab(stream, n * std::min(n, kLargestExactOrder), compute));
  return result;
}

}  // namespace linalgd::core
