// The choices that operations take, and a table for each.
//
// A row's name, in capitals and behind the enum's, is its name on the wire: "lu" is METHOD_LU.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <optional>
#include <span>

#include "core/array/map_kind.h"

namespace linalgd {

// Which dtypes a function takes, and which it gives.
enum class TypeRule {
  kSameFloat,  // Floats of one dtype give that dtype.
};

struct FunctionRow {
  MapKind kind;
  const char* name;
  int arity;
  TypeRule rule;
};

inline constexpr FunctionRow kFunctions[] = {
    {MapKind::kAdd, "add", 2, TypeRule::kSameFloat},
    {MapKind::kSubtract, "subtract", 2, TypeRule::kSameFloat},
    {MapKind::kMultiply, "multiply", 2, TypeRule::kSameFloat},
    {MapKind::kDivide, "divide", 2, TypeRule::kSameFloat},
    {MapKind::kMinimum, "minimum", 2, TypeRule::kSameFloat},
    {MapKind::kMaximum, "maximum", 2, TypeRule::kSameFloat},
    {MapKind::kPower, "power", 2, TypeRule::kSameFloat},
    {MapKind::kNegate, "negate", 1, TypeRule::kSameFloat},
    {MapKind::kAbs, "abs", 1, TypeRule::kSameFloat},
    {MapKind::kSqrt, "sqrt", 1, TypeRule::kSameFloat},
    {MapKind::kExp, "exp", 1, TypeRule::kSameFloat},
    {MapKind::kLog, "log", 1, TypeRule::kSameFloat},
};

// kNorm is the 2-norm. Min and max pass NaN on.
enum class ReduceKind { kSum, kMean, kMin, kMax, kNorm };

struct ReductionRow {
  ReduceKind kind;
  const char* name;
  bool zero_if_empty;  // If not, no elements are refused.
};

inline constexpr ReductionRow kReductions[] = {
    {ReduceKind::kSum, "sum", true},   {ReduceKind::kMean, "mean", false},
    {ReduceKind::kMin, "min", false},  {ReduceKind::kMax, "max", false},
    {ReduceKind::kNorm, "norm", true},
};

// A part of a factorization. P is 0-based, with A[P] = L U. Q and R are the reduced ones, as are
// those of A = U diag(S) VH, in which S descends. In A = V diag(W) V^T, W ascends.
enum class Part { kL, kU, kP, kQ, kR, kW, kV, kS, kVH };

// For each m x n matrix, with k = min(m, n).
enum class PartShape {
  kLeft,      // [m, k]
  kRight,     // [k, n]
  kValues,    // [k]
  kRowOrder,  // [m], of i64
};

struct PartRow {
  Part kind;
  const char* name;
  PartShape shape;
};

inline constexpr PartRow kParts[] = {
    {Part::kL, "L", PartShape::kLeft},     {Part::kU, "U", PartShape::kLeft},
    {Part::kP, "P", PartShape::kRowOrder}, {Part::kQ, "Q", PartShape::kLeft},
    {Part::kR, "R", PartShape::kRight},    {Part::kW, "W", PartShape::kValues},
    {Part::kV, "V", PartShape::kLeft},     {Part::kS, "S", PartShape::kValues},
    {Part::kVH, "VH", PartShape::kRight},
};

enum class Method { kLu, kCholesky, kQr, kEigh, kSvd };

// The parts of a method. A literal list has no place that outlives a constant expression.
template <Part... kList>
inline constexpr Part kPartList[] = {kList...};

struct MethodRow {
  Method kind;
  const char* name;
  std::span<const Part> parts;
  std::span<const Part> triangles;  // The parts that can solve alone.
  bool square = false;              // Whether it refuses other shapes.
  bool takes_tolerance = false;
  bool has_logdet = false;
  // Whether it gives values and orthonormal vectors, and so solves for any shape and rank.
  bool spectral = false;
};

inline constexpr MethodRow kMethods[] = {
    {.kind = Method::kLu,
     .name = "lu",
     .parts = kPartList<Part::kL, Part::kU, Part::kP>,
     .triangles = kPartList<Part::kL, Part::kU>,
     .square = true,
     .has_logdet = true},
    {.kind = Method::kCholesky,
     .name = "cholesky",
     .parts = kPartList<Part::kL>,
     .triangles = kPartList<Part::kL>,
     .square = true,
     .has_logdet = true},
    {.kind = Method::kQr,
     .name = "qr",
     .parts = kPartList<Part::kQ, Part::kR>,
     .triangles = kPartList<Part::kR>,
     .takes_tolerance = true},
    {.kind = Method::kEigh,
     .name = "eigh",
     .parts = kPartList<Part::kW, Part::kV>,
     .square = true,
     .takes_tolerance = true,
     .spectral = true},
    {.kind = Method::kSvd,
     .name = "svd",
     .parts = kPartList<Part::kU, Part::kS, Part::kVH>,
     .takes_tolerance = true,
     .spectral = true},
};

// The row of `kind`. What comes from the wire is looked up by name, so it has one.
template <typename Row, size_t kCount>
constexpr const Row& RowIn(const Row (&table)[kCount], decltype(Row::kind) kind) {
  for (const Row& row : table) {
    if (row.kind == kind) return row;
  }
  std::abort();
}

constexpr const FunctionRow& RowOf(MapKind kind) { return RowIn(kFunctions, kind); }
constexpr const ReductionRow& RowOf(ReduceKind kind) { return RowIn(kReductions, kind); }
constexpr const PartRow& RowOf(Part part) { return RowIn(kParts, part); }
constexpr const MethodRow& RowOf(Method method) { return RowIn(kMethods, method); }

constexpr bool IsBinary(MapKind kind) { return RowOf(kind).arity == 2; }

struct FactorizeOptions {
  // For QR: column k counts as dependent if |R[k,k]| <= tolerance * norm(column k).
  // The default is 16 * sqrt(rows) * eps.
  // For eigh and SVD: a solve takes a value as zero if its size is at most tolerance times the
  // largest. The default is 2 * max(rows, columns) * eps, as in NumPy's lstsq.
  std::optional<double> tolerance;
  // For eigh and SVD: computes no vectors, and so cannot solve.
  bool values_only = false;
};

struct SolveOptions {
  // Whether b is [..., m] and not [..., m, k]. By default only a b of rank 1 is.
  std::optional<bool> vectors;
  // Solves with the transpose. After QR of a tall matrix that gives the solution of least norm.
  bool transpose = false;
  // Solves with this triangular factor alone (L, U or R), exactly as it is extracted.
  std::optional<Part> factor;
  // Gives NaN for the matrices that failed to factorize, instead of refusing.
  bool allow_failed = false;
};

}  // namespace linalgd
