// Logdet: the diagonal and the row order come to the host, where the rest is little work.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/array/status_macros.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"

namespace linalgd::core {
namespace {

// Sorts `permutation` by exchanges, and returns -1 for an odd number of them or else 1.
int SignOf(absl::Span<int32_t> permutation) {
  int sign = 1;
  for (int32_t i = 0; i < std::ssize(permutation); ++i) {
    for (; permutation[i] != i; sign = -sign)
      std::swap(permutation[i], permutation[permutation[i]]);
  }
  return sign;
}

}  // namespace

absl::StatusOr<Buffer> Factorization::Logdet(Stream& stream, bool allow_failed) const {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, LogdetResult(type_));
  LINALGD_RETURN_IF_ERROR(CheckFailures(stream, Singular::kAccepted, allow_failed).status());
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  const MutableView out = result.view({2, factors_.count});
  const View packed = factors_.packed_view();
  const int64_t n = factors_.rows;
  const bool permuted = factors_.permutation.size() > 0;
  // How many of the triangles have the diagonal of `packed`. The others have ones.
  const int64_t power =
      std::ranges::count(algorithm().Triangles(factors_), false, &Triangle::unit_diagonal);

  const auto compute = [&](int64_t first, absl::Span<const int32_t> info) {
    const int64_t count = std::ssize(info);
    const View slab = packed.With(packed.layout.Sliced(0, first, count).Diagonal());
    LINALGD_ASSIGN_OR_RETURN(const HostArray pivots, ToHost(stream, slab));
    const std::vector<double> diagonal = pivots.ToDoubles();
    HostArray rows;
    if (permuted) {
      const Layout layout = Layout::Contiguous({count, n}, first * n);
      LINALGD_ASSIGN_OR_RETURN(rows,
                               ToHost(stream, {factors_.permutation.data(), DType::kI32, layout}));
    }
    std::vector<double> values(2 * count, std::numeric_limits<double>::quiet_NaN());
    for (int64_t i = 0; i < count; ++i) {
      if (IsUnusable(info[i], Singular::kAccepted)) continue;
      int sign = permuted ? SignOf(rows.values<int32_t>().subspan(i * n, n)) : 1;
      long double log = 0;
      for (const double pivot : absl::MakeSpan(diagonal).subspan(i * n, n)) {
        sign *= (pivot > 0) - (pivot < 0);
        log += std::log(std::abs(pivot));
      }
      values[i] = sign;
      values[count + i] = static_cast<double>(power * log);
    }
    LINALGD_ASSIGN_OR_RETURN(const Buffer piece,
                             FromDoubles(stream, {type.dtype, {2, count}}, values));
    return Copy(stream, piece.view(), out.With(out.layout.Sliced(1, first, count)));
  };
  LINALGD_RETURN_IF_ERROR(ForEachSlab(stream, n, compute));
  return result;
}

}  // namespace linalgd::core
