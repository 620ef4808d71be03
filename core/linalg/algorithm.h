#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "core/linalg/factors.h"
#include "core/linalg/primitives.h"
#include "core/runtime/device.h"

namespace linalgd::core {

using FactorArrays = absl::InlinedVector<FactorArray, 4>;

// What one method does its own way, written once for all back ends. Each has a file in this folder.
// Factorization has checked the request against the method's row, and deals with failed matrices
// and empty arrays.
class Algorithm {
 public:
  virtual ~Algorithm() = default;

  // The arrays that `f` needs besides `info`. Reads its dtype and sizes only.
  virtual FactorArrays Arrays(const Factors& f) const = 0;

  // As LinalgPrimitives::Factor, for every shape that the row allows.
  virtual absl::Status Compute(Stream& stream, const View& a, Factors& f) const {
    return stream.linalg().Factor(a, f);
  }

  // Completes "the matrix ...", for a positive `info`.
  virtual std::string DescribeFailure(int32_t info) const = 0;
  // Whether a positive `info` means a singular matrix, whose factors are still true ones.
  virtual bool FactorizesSingular() const = 0;

  // Where the row's `triangles` lie.
  virtual Triangle TriangleOf(const Factors& f, Part part) const = 0;
  // The triangles whose product is A, but for a permutation or an orthogonal factor. None for a
  // method that gives values.
  virtual std::vector<Triangle> Triangles(const Factors& f) const = 0;

  // Writes a part that is no triangle to contiguous `out` [count, the part's shape...].
  virtual absl::Status Extract(Stream& stream, const Factors& f, Part part,
                               const MutableView& out) const = 0;

  // Solves from contiguous b [count, equations, k] into contiguous x [count, unknowns, k], with A
  // or with its conjugate transpose.
  virtual absl::Status Solve(Stream& stream, const Factors& f, bool adjoint, const View& b,
                             const MutableView& x) const = 0;
};

const Algorithm& LuAlgorithm();
const Algorithm& CholeskyAlgorithm();
const Algorithm& QrAlgorithm();
const Algorithm& EighAlgorithm();
const Algorithm& SvdAlgorithm();
const Algorithm& EigAlgorithm();
const Algorithm& TriangularAlgorithm();

inline const Algorithm& AlgorithmOf(Method method) {
  switch (method) {
    case Method::kLu:
      return LuAlgorithm();
    case Method::kCholesky:
      return CholeskyAlgorithm();
    case Method::kQr:
      return QrAlgorithm();
    case Method::kEigh:
      return EighAlgorithm();
    case Method::kSvd:
      return SvdAlgorithm();
    case Method::kEig:
      return EigAlgorithm();
    case Method::kLower:
    case Method::kUpper:
      return TriangularAlgorithm();
  }
  std::abort();
}

// The method's arrays, and `info`.
FactorArrays ArraysOf(const Factors& factors);

// For a part that the method's row lists, but its Algorithm does not know.
inline absl::Status NoSuchPart(const Factors& f, Part part) {
  return absl::InternalError(std::string(Name(f.method)) + " cannot give " + Name(part));
}

}  // namespace linalgd::core
