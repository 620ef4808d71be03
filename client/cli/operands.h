// Checks and casts of the arrays that came from files. Messages count rows and columns from 1.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "client/io/read_options.h"
#include "core/array/host_array.h"
#include "core/array/op_kinds.h"

namespace linalgd::cli {

// Reads a file of numbers. Booleans become 0 and 1 of u8.
absl::StatusOr<HostArray> ReadOperand(const std::string& path, const io::ReadOptions& options);
// The same, but refuses complex numbers.
absl::StatusOr<HostArray> ReadRealOperand(const std::string& path, const io::ReadOptions& options);

// The precision that factorizes `input` without loss: f32 for floats up to f32, and else f64.
DType PrecisionFor(DType input);

// Rounds real numbers to f32 or f64. Refuses a finite one that would become infinite.
absl::StatusOr<HostArray> Cast(HostArray array, DType dtype);

// Refuses NaN and infinity in an array of f32 or f64.
absl::Status CheckFinite(const HostArray& array);

// Casts the array of the file `name`, and refuses it unless it is then finite.
absl::StatusOr<HostArray> FiniteAs(DType dtype, HostArray array, const std::string& name);

// Whether `method` reads only one triangle, so that the matrix must be checked first.
bool NeedsSymmetry(Method method);
// `a` holds square matrices of f32 or f64. Refuses the first pair for which
// |a[i,j] - a[j,i]| > 32 * n * eps * size. The size is sqrt(|a[i,i] * a[j,j]|), but for a spectral
// method, where the diagonal may be zero, that of the matrix's largest element.
absl::Status CheckSymmetric(const HostArray& a, Method method, double eps);
// Whether the matrices of `a` hold only zeros or NaN above their diagonals.
bool HoldsOnlyLowerTriangles(const HostArray& a);

// `b` as a vector if it is a single row or column of `length` numbers, and else as it is.
absl::StatusOr<HostArray> AsRightHandSide(HostArray b, int64_t length);
// Whether `b`, of the file `name`, holds vectors [..., m] and not matrices [..., m, k] for `a`. As
// in NumPy it is matrices where both fit, and then a note says so.
bool HoldsVectorsFor(const Shape& a, const Shape& b, const std::string& name);

}  // namespace linalgd::cli
