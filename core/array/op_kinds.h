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

// Which dtypes an operation takes, and which it gives.
struct TypeRule {
  // Sets of dtypes.
  enum Takes : unsigned {
    kBools = 1,
    kIntegers = 2,
    kSmallFloats = 4,
    kWideFloats = 8,
    kComplexes = 16,
    kFloats = kSmallFloats | kWideFloats,
    kBits = kBools | kIntegers,
    kReals = kIntegers | kFloats,
    kInexact = kFloats | kComplexes,
    kFactorizable = kWideFloats | kComplexes,
    kArithmetic = kIntegers | kInexact,
    kOrdered = kBools | kReals,
    kAnyNumber = kBools | kArithmetic,
  };
  enum Gives {
    kSame,
    kBool,
    kReal,     // The dtype of a real part.
    kChosen,   // The first operand is boolean, and the result has the dtype of the others.
    kWidened,  // u64 for unsigned integers, i64 for other integers and booleans, and else the same.
    kIndex,    // i64.
  };

  Takes takes;
  Gives gives = kSame;
};

struct FunctionRow {
  MapKind kind;
  const char* name;
  int arity;
  TypeRule rule;
};

inline constexpr FunctionRow kFunctions[] = {
    {MapKind::kAdd, "add", 2, {TypeRule::kAnyNumber}},
    {MapKind::kSubtract, "subtract", 2, {TypeRule::kArithmetic}},
    {MapKind::kMultiply, "multiply", 2, {TypeRule::kAnyNumber}},
    {MapKind::kDivide, "divide", 2, {TypeRule::kInexact}},
    {MapKind::kMinimum, "minimum", 2, {TypeRule::kOrdered}},
    {MapKind::kMaximum, "maximum", 2, {TypeRule::kOrdered}},
    {MapKind::kPower, "power", 2, {TypeRule::kArithmetic}},
    {MapKind::kNegate, "negate", 1, {TypeRule::kArithmetic}},
    {MapKind::kAbs, "abs", 1, {TypeRule::kAnyNumber, TypeRule::kReal}},
    {MapKind::kSqrt, "sqrt", 1, {TypeRule::kInexact}},
    {MapKind::kExp, "exp", 1, {TypeRule::kInexact}},
    {MapKind::kLog, "log", 1, {TypeRule::kInexact}},
    {MapKind::kFloorDivide, "floor_divide", 2, {TypeRule::kReals}},
    {MapKind::kRemainder, "remainder", 2, {TypeRule::kReals}},
    {MapKind::kAtan2, "atan2", 2, {TypeRule::kFloats}},
    {MapKind::kHypot, "hypot", 2, {TypeRule::kFloats}},
    {MapKind::kLogaddexp, "logaddexp", 2, {TypeRule::kFloats}},
    {MapKind::kCopysign, "copysign", 2, {TypeRule::kFloats}},
    {MapKind::kNextafter, "nextafter", 2, {TypeRule::kWideFloats}},
    {MapKind::kBitwiseAnd, "bitwise_and", 2, {TypeRule::kBits}},
    {MapKind::kBitwiseOr, "bitwise_or", 2, {TypeRule::kBits}},
    {MapKind::kBitwiseXor, "bitwise_xor", 2, {TypeRule::kBits}},
    {MapKind::kLeftShift, "left_shift", 2, {TypeRule::kIntegers}},
    {MapKind::kRightShift, "right_shift", 2, {TypeRule::kIntegers}},
    {MapKind::kEqual, "equal", 2, {TypeRule::kAnyNumber, TypeRule::kBool}},
    {MapKind::kNotEqual, "not_equal", 2, {TypeRule::kAnyNumber, TypeRule::kBool}},
    {MapKind::kLess, "less", 2, {TypeRule::kOrdered, TypeRule::kBool}},
    {MapKind::kLessEqual, "less_equal", 2, {TypeRule::kOrdered, TypeRule::kBool}},
    {MapKind::kGreater, "greater", 2, {TypeRule::kOrdered, TypeRule::kBool}},
    {MapKind::kGreaterEqual, "greater_equal", 2, {TypeRule::kOrdered, TypeRule::kBool}},
    {MapKind::kWhere, "where", 3, {TypeRule::kAnyNumber, TypeRule::kChosen}},
    {MapKind::kBitwiseNot, "bitwise_not", 1, {TypeRule::kIntegers}},
    {MapKind::kLogicalNot, "logical_not", 1, {TypeRule::kAnyNumber, TypeRule::kBool}},
    {MapKind::kIsnan, "isnan", 1, {TypeRule::kAnyNumber, TypeRule::kBool}},
    {MapKind::kIsinf, "isinf", 1, {TypeRule::kAnyNumber, TypeRule::kBool}},
    {MapKind::kIsfinite, "isfinite", 1, {TypeRule::kAnyNumber, TypeRule::kBool}},
    {MapKind::kSignbit, "signbit", 1, {TypeRule::kFloats, TypeRule::kBool}},
    {MapKind::kSign, "sign", 1, {TypeRule::kArithmetic}},
    {MapKind::kFloor, "floor", 1, {TypeRule::kOrdered}},
    {MapKind::kCeil, "ceil", 1, {TypeRule::kOrdered}},
    {MapKind::kTrunc, "trunc", 1, {TypeRule::kOrdered}},
    {MapKind::kRound, "round", 1, {TypeRule::kAnyNumber}},
    {MapKind::kReal, "real", 1, {TypeRule::kComplexes, TypeRule::kReal}},
    {MapKind::kImag, "imag", 1, {TypeRule::kComplexes, TypeRule::kReal}},
    {MapKind::kConj, "conj", 1, {TypeRule::kComplexes}},
    {MapKind::kExpm1, "expm1", 1, {TypeRule::kInexact}},
    {MapKind::kLog1p, "log1p", 1, {TypeRule::kInexact}},
    {MapKind::kLog2, "log2", 1, {TypeRule::kInexact}},
    {MapKind::kLog10, "log10", 1, {TypeRule::kInexact}},
    {MapKind::kSin, "sin", 1, {TypeRule::kInexact}},
    {MapKind::kCos, "cos", 1, {TypeRule::kInexact}},
    {MapKind::kTan, "tan", 1, {TypeRule::kInexact}},
    {MapKind::kAsin, "asin", 1, {TypeRule::kInexact}},
    {MapKind::kAcos, "acos", 1, {TypeRule::kInexact}},
    {MapKind::kAtan, "atan", 1, {TypeRule::kInexact}},
    {MapKind::kSinh, "sinh", 1, {TypeRule::kInexact}},
    {MapKind::kCosh, "cosh", 1, {TypeRule::kInexact}},
    {MapKind::kTanh, "tanh", 1, {TypeRule::kInexact}},
    {MapKind::kAsinh, "asinh", 1, {TypeRule::kInexact}},
    {MapKind::kAcosh, "acosh", 1, {TypeRule::kInexact}},
    {MapKind::kAtanh, "atanh", 1, {TypeRule::kInexact}},
    {MapKind::kErf, "erf", 1, {TypeRule::kFloats}},
    {MapKind::kLgamma, "lgamma", 1, {TypeRule::kFloats}},
    {MapKind::kExpit, "expit", 1, {TypeRule::kFloats}},
};

struct ReductionRow {
  ReduceKind kind;
  const char* name;
  TypeRule rule;
  std::optional<int> if_empty;  // Without it, no elements are refused.
  bool scans = false;
};

inline constexpr ReductionRow kReductions[] = {
    {ReduceKind::kSum, "sum", {TypeRule::kAnyNumber, TypeRule::kWidened}, 0, true},
    {ReduceKind::kMean, "mean", {TypeRule::kInexact}},
    {ReduceKind::kMin, "min", {TypeRule::kOrdered}},
    {ReduceKind::kMax, "max", {TypeRule::kOrdered}},
    {ReduceKind::kNorm, "norm", {TypeRule::kInexact, TypeRule::kReal}, 0},
    {ReduceKind::kProd, "prod", {TypeRule::kAnyNumber, TypeRule::kWidened}, 1, true},
    {ReduceKind::kArgmin, "argmin", {TypeRule::kOrdered, TypeRule::kIndex}},
    {ReduceKind::kArgmax, "argmax", {TypeRule::kOrdered, TypeRule::kIndex}},
};

enum class Distribution { kUniform, kNormal, kIntegers };

struct DistributionRow {
  Distribution kind;
  const char* name;
  TypeRule rule;
};

inline constexpr DistributionRow kDistributions[] = {
    {Distribution::kUniform, "uniform", {TypeRule::kWideFloats}},
    {Distribution::kNormal, "normal", {TypeRule::kWideFloats}},
    {Distribution::kIntegers, "integers", {TypeRule::kIntegers}},
};

// A part of a factorization. P is 0-based, with A[P] = L U. Q and R are the reduced ones, as are
// those of A = U diag(S) VH, in which S descends. In eigh's A = V diag(W) V^H, W ascends.
// Both are real. In eig's A V = V diag(W), W and V are complex.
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

enum class Method { kLu, kCholesky, kQr, kEigh, kSvd, kEig, kLower, kUpper };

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
  bool takes_values_only = false;
  bool takes_from_triangle = false;
  // Whether it takes a triangular matrix as it is, and so is no choice for a general one.
  bool triangular = false;
  // Whether it has Solve and Rcond.
  bool solves = true;
  // Whether its parts are complex for real input too.
  bool complex_parts = false;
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
     .has_logdet = true,
     .takes_from_triangle = true},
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
     .spectral = true,
     .takes_values_only = true},
    {.kind = Method::kSvd,
     .name = "svd",
     .parts = kPartList<Part::kU, Part::kS, Part::kVH>,
     .takes_tolerance = true,
     .spectral = true,
     .takes_values_only = true},
    {.kind = Method::kEig,
     .name = "eig",
     .parts = kPartList<Part::kW, Part::kV>,
     .square = true,
     .takes_values_only = true,
     .solves = false,
     .complex_parts = true},
    {.kind = Method::kLower,
     .name = "lower",
     .parts = kPartList<Part::kL>,
     .triangles = kPartList<Part::kL>,
     .square = true,
     .has_logdet = true,
     .takes_from_triangle = true,
     .triangular = true},
    {.kind = Method::kUpper,
     .name = "upper",
     .parts = kPartList<Part::kU>,
     .triangles = kPartList<Part::kU>,
     .square = true,
     .has_logdet = true,
     .takes_from_triangle = true,
     .triangular = true},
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
constexpr const DistributionRow& RowOf(Distribution kind) { return RowIn(kDistributions, kind); }
constexpr const PartRow& RowOf(Part part) { return RowIn(kParts, part); }
constexpr const MethodRow& RowOf(Method method) { return RowIn(kMethods, method); }

constexpr bool IsBinary(MapKind kind) { return RowOf(kind).arity == 2; }

struct SortOptions {
  // Equal elements keep their order also then.
  bool descending = false;
  // Gives the i64 places that the elements came from, and not the elements.
  bool indices = false;
};

struct FactorizeOptions {
  // For QR: column k counts as dependent if |R[k,k]| <= tolerance * norm(column k).
  // The default is 16 * sqrt(rows) * eps.
  // For eigh and SVD: a solve takes a value as zero if its size is at most tolerance times the
  // largest. The default is 2 * max(rows, columns) * eps, or less if the matrix is far from square.
  std::optional<double> tolerance;
  // For eigh, SVD and eig: computes no vectors, and so cannot solve.
  bool values_only = false;
  // For Cholesky: the lower triangle of the input is the factor L itself. Lower and upper always
  // take a triangle.
  bool from_triangle = false;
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
  // Solves with the conjugate transpose, in place of `transpose`.
  bool adjoint = false;
};

struct UpdateOptions {
  // Whether v is [..., n] and not [..., n, k]. By default only a v of rank 1 is.
  std::optional<bool> vectors;
  // Subtracts v v^H.
  bool downdate = false;
};

}  // namespace linalgd
