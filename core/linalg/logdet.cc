#include <algorithm>

#include "core/array/status_macros.h"
#include "core/linalg/factorization.h"

namespace linalgd::core {

absl::StatusOr<Buffer> Factorization::Logdet(Stream& stream, bool allow_failed) const {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, LogdetResult(type_));
  LINALGD_ASSIGN_OR_RETURN(const bool any_failed,
                           CheckFailures(stream, Singular::kAccepted, allow_failed));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  if (factors_.count == 0) return result;
  const MutableView out = result.view({2, factors_.count});
  // How many of the triangles have the diagonal of `packed`. The others have ones.
  const auto power =
      std::ranges::count(algorithm().Triangles(factors_), false, &Triangle::unit_diagonal);
  LINALGD_RETURN_IF_ERROR(stream.linalg().Logdet(factors_, static_cast<int>(power), out));
  if (any_failed) {
    LINALGD_RETURN_IF_ERROR(
        SetFailedToNan(stream, Singular::kAccepted, out.With(out.layout.Transposed())));
  }
  return result;
}

}  // namespace linalgd::core
