#include "core/cuda/linalg/spectral/gram_svd.h"

#include "core/linalg/calculation.h"
#include "core/linalg/primitives.h"
#include "core/ops/matmul.h"

namespace linalgd::core {
namespace {

// Of squares.
absl::StatusOr<Factors> FactorsOf(Stream& stream, Method method, const Buffer& a) {
  const Shape& shape = a.type().shape;
  Factors factors{method, DType::kF64, shape[0], shape[1], shape[2]};
  LINALGD_RETURN_IF_ERROR(factors.Allocate(stream));
  LINALGD_RETURN_IF_ERROR(stream.linalg().Factor(a.view(), factors));
  return factors;
}

// Writes V, from the largest value down, and gives A V.
absl::StatusOr<Buffer> TimesRightVectors(const Piece<float>& p) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer a, Clone(p.stream, p.matrices_view(), DType::kF64));
  LINALGD_ASSIGN_OR_RETURN(const Buffer gram, Matmul(p.stream, Transposed(a.view()), a.view()));
  LINALGD_ASSIGN_OR_RETURN(const Factors eigh, FactorsOf(p.stream, Method::kEigh, gram));
  const View rising = eigh.right_view();
  const MutableView falling = gram.view();
  LINALGD_RETURN_IF_ERROR(
      Copy(p.stream, rising.With(rising.layout.Sliced(1, eigh.rows - 1, eigh.rows, -1)), falling));
  LINALGD_RETURN_IF_ERROR(Copy(p.stream, Transposed(falling), p.vectors_view(p.f.right)));
  return Matmul(p.stream, a.view(), Transposed(falling));
}

}  // namespace

absl::Status SvdByGram(const Piece<float>& p) {
  LINALGD_RETURN_IF_ERROR(p.Load(false));
  LINALGD_ASSIGN_OR_RETURN(const Buffer columns, TimesRightVectors(p));
  LINALGD_ASSIGN_OR_RETURN(const Factors qr, FactorsOf(p.stream, Method::kQr, columns));
  const View diagonal = qr.top().With(qr.top().layout.Diagonal());
  const MutableView u = columns.view();
  Calculation c(p.stream);
  c.Fill(u, 0);
  c.MapInto(MapKind::kCopysign, {c.Constant(DType::kF64, 1), diagonal},
            u.With(u.layout.Diagonal()));
  c.Do([&](Stream& stream) { return ApplyQ(stream, qr, false, u); });
  c.Copy(u, p.vectors_view(p.f.left));
  c.Copy(diagonal, p.values_view());
  c.Fill(p.info_view(), 0);
  return c.status();
}

}  // namespace linalgd::core
