#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/array/op_kinds.h"
#include "core/runtime/device.h"
#include "core/runtime/memory.h"
#include "core/runtime/view.h"

namespace linalgd::core {

class Bridge;

// The `info` of a matrix whose input or factors hold NaN or an infinity. It outranks a failed step,
// except that a Cholesky of finite input reports the minor that is not positive.
inline constexpr int32_t kInfoNotFinite = -1;

// The factorizations of `count` matrices as a back end stores them. Immutable once computed, so any
// stream of the device may read them. Algorithm::Arrays lists the arrays that a method has.
struct Factors {
  // Whatever else a back end keeps, to solve faster.
  struct Extra {
    virtual ~Extra() = default;
    virtual absl::StatusOr<std::unique_ptr<Extra>> CopyOver(const Bridge& bridge) const = 0;
  };

  Method method = Method::kLu;
  DType dtype;
  int64_t count = 0;
  int64_t rows = 0;
  int64_t columns = 0;

  // [count, rows, columns], packed as LAPACK does. LU: U, and L below it without its ones.
  // Cholesky: L, with anything above it. QR: R, and the reflectors below it without their ones.
  // Lower and upper: the triangle, and zeros.
  Memory packed;
  // The order within each matrix of `packed`. The back end's choice.
  bool column_major = false;
  // LU: i32 [count, rows], with A[P] = L U. A permutation also where the matrix failed.
  Memory permutation;
  // QR: [count, steps()], the scales of the reflectors I - tau v v^H.
  Memory tau;
  // i32 [count]: 0, kInfoNotFinite, or the first step that failed, from 1. After a failed step LU
  // and QR go on, so their factors are still true ones.
  Memory info;
  std::unique_ptr<Extra> extra;

  // Eigh and SVD have these instead of `packed`. Eigh has no `left`. The rows are those of U^T and
  // of VH, or of V^T. Eig is like eigh, but for a real matrix two rows hold the real and the
  // imaginary part of the vector of each value above the real axis, as in LAPACK.
  Memory values;  // [count, steps()], real and sorted. Eig's are complex.
  Memory left;    // [count, steps(), rows], with a vector in each row.
  Memory right;   // [count, steps(), columns], likewise.
  bool values_only = false;
  // As in FactorizeOptions.
  double tolerance = 0;

  // The sizes and the options of `type`, without any memory.
  static Factors For(const FactorizationType& type);

  // Gives memory to each of the method's arrays that has none, by the sizes above.
  absl::Status Allocate(Stream& stream);
  // Puts `packed` into that order.
  absl::Status Reorder(Stream& stream, bool to_column_major);
  // The same factors on another device.
  absl::StatusOr<Factors> CopyOver(const Bridge& bridge) const;

  int64_t steps() const { return std::min(rows, columns); }

  MutableView packed_view() const {
    const Shape strides =
        column_major ? Shape{rows * columns, 1, rows} : Shape{rows * columns, columns, 1};
    return {packed.data(), dtype, {0, {count, rows, columns}, strides}};
  }
  MutableView values_view() const {
    return {values.data(), RowOf(method).complex_parts ? dtype.complex() : dtype.real(),
            Layout::Contiguous({count, steps()})};
  }
  MutableView left_view() const {
    return {left.data(), dtype, Layout::Contiguous({count, steps(), rows})};
  }
  MutableView right_view() const {
    return {right.data(), dtype, Layout::Contiguous({count, steps(), columns})};
  }
  // The rows of `packed` that hold a triangle.
  View top() const {
    const View all = packed_view();
    return all.With(all.layout.Sliced(1, 0, steps()));
  }
};

// One of the arrays of a Factors.
struct FactorArray {
  const char* name;
  Memory Factors::* memory;
  ArrayType type;
};

// One triangle of each matrix of a batch.
struct Triangle {
  View matrices;  // [count, rows, columns]; the rows or the columns of each are contiguous.
  bool lower = false;
  bool unit_diagonal = false;  // The diagonal is taken as ones, and not read.
  bool conjugated = false;     // The primitives ignore this: see complex.h.

  Triangle Transposed() const {
    return {matrices.With(matrices.layout.Transposed()), !lower, unit_diagonal, conjugated};
  }
  Triangle Adjoint() const {
    Triangle adjoint = Transposed();
    adjoint.conjugated = !conjugated;
    return adjoint;
  }
};

}  // namespace linalgd::core
