#include "core/linalg/complex.h"

#include <algorithm>

#include "core/array/status_macros.h"
#include "core/linalg/calculation.h"
#include "core/linalg/primitives.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"

namespace linalgd::core {
namespace {

constexpr int64_t kReflectorsPerBlock = 64;

// Reflectors V applied in turn subtract V y from x, where y_j = tau_j v_j^H (x - what the earlier
// ones have subtracted). That is a unit triangular system in tau V^H V.
absl::Status ApplyBlock(Stream& stream, const Factors& qr, int64_t first, bool adjoint,
                        const MutableView& x) {
  const int64_t width = std::min(kReflectorsPerBlock, qr.steps() - first);
  const View panel = Slice(Slice(qr.packed_view(), 2, first, width), 1, first, qr.rows - first);
  const MutableView rows = Slice(x, 1, first, qr.rows - first);
  Calculation c(stream);
  const MutableView v = c.New(panel.type());
  c.Do([&](Stream& s) {
    return CopyTriangle(s, {panel, /*lower=*/true, /*unit_diagonal=*/true}, v);
  });
  const View tau = {qr.tau.data(), qr.dtype, {first, {qr.count, 1, width}, {qr.steps(), 0, 1}}};
  // The columns tau_j conj(v_j), with conj(tau_j) for the adjoint.
  const MutableView weighted = c.Map(MapKind::kMultiply, {v, adjoint ? tau : c.Conjugated(tau)});
  c.MapInto(MapKind::kConj, {weighted}, weighted);
  const View system = c.Matmul(Transposed(weighted), v);
  const MutableView y = c.Matmul(Transposed(weighted), rows);
  c.Do([&](Stream& s) {
    return TriangularSolve(s, {system, /*lower=*/adjoint, /*unit_diagonal=*/true}, y);
  });
  c.MapInto(MapKind::kSubtract, {rows, c.Matmul(v, y)}, rows);
  return c.status();
}

}  // namespace

MutableView RealParts(const MutableView& x) {
  MutableView parts = {x.base, x.dtype.real(), x.layout};
  parts.layout.offset *= 2;
  for (int64_t& stride : parts.layout.strides) stride *= 2;
  return parts;
}

MutableView ImaginaryParts(const MutableView& x) {
  MutableView parts = RealParts(x);
  ++parts.layout.offset;
  return parts;
}

absl::Status Conjugate(Stream& stream, const MutableView& x) {
  return x.dtype.is_complex() ? MapInto(stream, MapKind::kConj, x, {}, x) : absl::OkStatus();
}

absl::Status MakeDiagonalsReal(Stream& stream, const MutableView& matrices) {
  if (!matrices.dtype.is_complex()) return absl::OkStatus();
  return Fill(stream, ImaginaryParts(matrices.With(matrices.layout.Diagonal())), 0);
}

absl::StatusOr<Buffer> Multiply(Stream& stream, const View& a, bool conjugated, const View& x) {
  if (!conjugated || !a.dtype.is_complex()) return Matmul(stream, a, x);
  LINALGD_ASSIGN_OR_RETURN(const Buffer mirrored, Map(stream, MapKind::kConj, x));
  LINALGD_ASSIGN_OR_RETURN(Buffer product, Matmul(stream, a, mirrored.view()));
  LINALGD_RETURN_IF_ERROR(Conjugate(stream, product.view()));
  return product;
}

absl::Status CopyTriangle(Stream& stream, const Triangle& triangle, const MutableView& out) {
  LINALGD_RETURN_IF_ERROR(stream.linalg().CopyTriangle(triangle, out));
  return triangle.conjugated ? Conjugate(stream, out) : absl::OkStatus();
}

absl::Status TriangularSolve(Stream& stream, const Triangle& triangle, const MutableView& x) {
  if (triangle.conjugated) LINALGD_RETURN_IF_ERROR(Conjugate(stream, x));
  LINALGD_RETURN_IF_ERROR(stream.linalg().TriangularSolve(triangle, x));
  return triangle.conjugated ? Conjugate(stream, x) : absl::OkStatus();
}

absl::Status ApplyQ(Stream& stream, const Factors& qr, bool adjoint, const MutableView& x) {
  if (!x.dtype.is_complex()) return stream.linalg().ApplyQ(qr, adjoint, x);
  const int64_t blocks = (qr.steps() + kReflectorsPerBlock - 1) / kReflectorsPerBlock;
  for (int64_t i = 0; i < blocks; ++i) {
    LINALGD_RETURN_IF_ERROR(
        ApplyBlock(stream, qr, (adjoint ? i : blocks - 1 - i) * kReflectorsPerBlock, adjoint, x));
  }
  return absl::OkStatus();
}

}  // namespace linalgd::core
