#include "core/linalg/spectral.h"

#include "core/array/status_macros.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"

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

absl::Status SpectralAlgorithm::Solve(Stream& stream, const Factors& f, bool adjoint, const View& b,
                                      const MutableView& x) const {
  // The inverse is R^H values^-1 conj(L), and its adjoint L^T values^-1 R, which for eigh is the
  // same.
  const bool hermitian = f.method == Method::kEigh;
  const View first = adjoint ? View(f.right_view()) : Left(f);
  const View last = adjoint ? Left(f) : View(f.right_view());
  LINALGD_ASSIGN_OR_RETURN(const Buffer weights, Multiply(stream, first, hermitian || !adjoint, b));
  LINALGD_RETURN_IF_ERROR(stream.linalg().DivideByValues(f, AsRealColumns(weights.view())));
  LINALGD_ASSIGN_OR_RETURN(const Buffer solution,
                           Multiply(stream, last.With(last.layout.Transposed()),
                                    !hermitian && !adjoint, weights.view()));
  return Copy(stream, solution.view(), x);
}

}  // namespace linalgd::core
