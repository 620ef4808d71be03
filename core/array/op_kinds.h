// The choices that operations take.
#pragma once

#include <optional>

namespace linalgd {

enum class Method { kLu, kCholesky, kQr };

// A part of a factorization. P is 0-based, with A[P] = L U. Q and R are the reduced ones.
enum class Part { kL, kU, kP, kQ, kR };

// The first seven take two operands, the rest one. Minimum and maximum pass NaN on.
enum class MapKind {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMinimum,
  kMaximum,
  kPower,
  kNegate,
  kAbs,
  kSqrt,
  kExp,
  kLog,
};

constexpr bool IsBinary(MapKind kind) { return kind <= MapKind::kPower; }

// kNorm is the 2-norm. Min and max pass NaN on.
enum class ReduceKind { kSum, kMean, kMin, kMax, kNorm };

struct FactorizeOptions {
  // For QR: column k counts as dependent if |R[k,k]| <= tolerance * norm(column k).
  // The default is 16 * sqrt(rows) * eps.
  std::optional<double> tolerance;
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
