// What complex factorizations need beyond a back end's primitives. Each function takes real numbers
// too, and then queues nothing but the plain primitive, if there is one.
#pragma once

#include "absl/status/statusor.h"
#include "core/linalg/factors.h"
#include "core/runtime/buffer.h"

namespace linalgd::core {

// The real and the imaginary parts of complex `x`.
MutableView RealParts(const MutableView& x);
MutableView ImaginaryParts(const MutableView& x);

// `x`, whose last axis is contiguous, as real numbers: a complex one makes two columns.
template <typename Byte>
BasicView<Byte> AsRealColumns(BasicView<Byte> x) {
  if (!x.dtype.is_complex()) return x;
  x.dtype = x.dtype.real();
  x.layout.offset *= 2;
  for (int64_t& stride : x.layout.strides) stride *= 2;
  x.layout.strides.back() = 1;
  x.layout.shape.back() *= 2;
  return x;
}

// In place.
absl::Status Conjugate(Stream& stream, const MutableView& x);
// Clears the imaginary parts on the diagonals of `matrices`, which are taken as Hermitian.
absl::Status MakeDiagonalsReal(Stream& stream, const MutableView& matrices);

// a x, or with `conjugated` conj(a) x. It makes no copy of `a`.
absl::StatusOr<Buffer> Multiply(Stream& stream, const View& a, bool conjugated, const View& x);

// As the primitives of these names, also for a triangle that is `conjugated`.
absl::Status CopyTriangle(Stream& stream, const Triangle& triangle, const MutableView& out);
absl::Status TriangularSolve(Stream& stream, const Triangle& triangle, const MutableView& x);

// x = Q x or Q^H x; see LinalgPrimitives::ApplyQ.
absl::Status ApplyQ(Stream& stream, const Factors& qr, bool adjoint, const MutableView& x);

}  // namespace linalgd::core
