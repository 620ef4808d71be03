#include "core/linalg/spectral.h"

#include <utility>

#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"

namespace linalgd::core {

absl::Status SpectralAlgorithm::Extract(Stream& stream, const Factors& f, Part part,
                                        const MutableView& out) const {
  switch (RowOf(part).shape) {
    case PartShape::kValues:
      return Copy(stream, f.values_view(), out);
    case PartShape::kLeft:
      return Copy(stream, Left(f), out.With(out.layout.Transposed()));
    case PartShape::kRight:
      return Copy(stream, f.right_view(), out);
    case PartShape::kRowOrder:
      break;
  }
  return NoSuchPart(f, part);
}

absl::Status SpectralAlgorithm::Solve(Stream& stream, const Factors& f, bool transpose,
                                      const View& b, const MutableView& x) const {
  View first = Left(f);
  View last = f.right_view();
  if (transpose) std::swap(first, last);
  LINALGD_ASSIGN_OR_RETURN(const Buffer weights, Matmul(stream, first, b));
  LINALGD_RETURN_IF_ERROR(stream.linalg().DivideByValues(f, weights.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer solution,
                           Matmul(stream, last.With(last.layout.Transposed()), weights.view()));
  return Copy(stream, solution.view(), x);
}

}  // namespace linalgd::core
