// What each operation accepts and what it gives, from dtypes and shapes alone.
//
// The core refuses requests with these functions. A client calls them too, so that it knows a
// result's type without waiting and refuses the same things in the same words.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/array/dtype.h"
#include "core/array/op_kinds.h"
#include "core/array/shape.h"

namespace linalgd {

// A running kernel cannot be cancelled, so the work of one operation is bounded.
inline constexpr int64_t kMaxElementsPerOp = int64_t{1} << 37;
inline constexpr double kMaxFlopsPerOp = 2e14;
// The vendors' routines index one matrix with 32 bits, which makes 46,340 the largest order.
inline constexpr int64_t kMaxMatrixElements = (int64_t{1} << 31) - 1;
// The most values of an eigh, an SVD or an eig. LAPACK counts its workspace, 4 n^2, in 32 bits.
inline constexpr int64_t kMaxSpectralOrder = 16384;
// One pass over a Cholesky factor, to update it by one vector, takes about as long as a new
// factorization of this order does for each element.
inline constexpr int64_t kOrderPerUpdate = 256;

struct ArrayType {
  DType dtype;
  Shape shape;
};

// A factorization of an array of `input.shape` = [..., rows, columns].
struct FactorizationType {
  Method method = Method::kLu;
  ArrayType input;
  bool values_only = false;

  Shape batch() const { return DropLast(input.shape, 2); }
  int64_t rows() const { return input.shape[input.shape.size() - 2]; }
  int64_t columns() const { return input.shape.back(); }
};

// As in the tables: "lu", "L".
const char* Name(Method method);
const char* Name(Part part);

absl::Status CheckElementLimit(const Shape& shape);
// The type of a result, if its shape is well formed and within the limit.
absl::StatusOr<ArrayType> CheckedResult(DType dtype, Shape shape);
absl::Status CheckScal(const ArrayType& x);
// `source` must broadcast to `destination`. See CheckCast for their dtypes.
absl::Status CheckCopy(const ArrayType& source, const ArrayType& destination);
// For a result that goes into an existing view, which takes neither a cast nor a broadcast.
absl::Status CheckOutput(const ArrayType& result, const ArrayType& output);
// Map alone also broadcasts its result to the output.
absl::Status CheckMapOutput(const ArrayType& result, const ArrayType& output);

absl::StatusOr<ArrayType> MapResult(MapKind kind, const ArrayType& a,
                                    const std::optional<ArrayType>& b);
// For any arity. With `cast`, the operands are cast to that dtype, but for a condition.
absl::StatusOr<ArrayType> MapOperandsResult(MapKind kind, absl::Span<const ArrayType> operands,
                                            std::optional<DType> cast);
// The axes of `shape` that are not among `axes`, and then those that are.
absl::StatusOr<Shape> ReductionOrder(const Shape& shape, absl::Span<const int64_t> axes);
// No `axes` means all of them.
absl::StatusOr<ArrayType> ReduceAxesResult(ReduceKind kind, const ArrayType& x,
                                           absl::Span<const int64_t> axes);
absl::StatusOr<ArrayType> ReduceResult(ReduceKind kind, const ArrayType& x,
                                       std::optional<int64_t> axis);
// As NumPy's matmul: an operand of rank 1 is a vector, and batch axes broadcast.
absl::StatusOr<ArrayType> MatmulResult(const ArrayType& a, const ArrayType& b);

absl::StatusOr<FactorizationType> FactorizeResult(Method method, const ArrayType& a,
                                                  const FactorizeOptions& options);
absl::StatusOr<ArrayType> SolveResult(const FactorizationType& f, const ArrayType& b,
                                      const SolveOptions& options);
// Of the Cholesky factorization of A + v v^H or A - v v^H.
absl::StatusOr<FactorizationType> UpdateResult(const FactorizationType& f, const ArrayType& v,
                                               const UpdateOptions& options);
// Of that of [[A, columns], [columns^H, corner]].
absl::StatusOr<FactorizationType> AppendResult(const FactorizationType& f, const ArrayType& columns,
                                               const ArrayType& corner);
// What FactorizeOptions::tolerance is unless it is given.
double DefaultTolerance(const FactorizationType& f);
// P is i64.
absl::StatusOr<ArrayType> ExtractResult(const FactorizationType& f, Part part);
// [2, batch...]: the signs, then the logarithms. Of complex matrices both are complex.
absl::StatusOr<ArrayType> LogdetResult(const FactorizationType& f);
absl::StatusOr<ArrayType> RcondResult(const FactorizationType& f);

inline bool HoldsVectors(const ArrayType& b, const SolveOptions& options) {
  return options.vectors.value_or(b.shape.size() == 1);
}
// The k of an update by `v` [..., n, k], which is 1 for vectors.
inline int64_t RankOfUpdate(const ArrayType& v, const UpdateOptions& options) {
  return options.vectors.value_or(v.shape.size() == 1) ? 1 : v.shape.back();
}

}  // namespace linalgd
