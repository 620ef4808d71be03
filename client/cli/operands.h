// Checks and casts of the arrays that came from files. Messages count rows and columns from 1.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/io/read_options.h"
#include "core/array/host_array.h"
#include "core/array/op_kinds.h"

namespace linalgd::cli {

// Reads a file of numbers. Booleans become 0 and 1 of u8.
absl::StatusOr<HostArray> ReadOperand(const std::string& path, const io::ReadOptions& options);

// The precision that factorizes `input` without loss: f32 for floats up to f32, and else f64.
DType PrecisionFor(DType input);
// The dtype to compute in: `wanted`, or else the precision that holds all of `inputs`. It is
// complex if one of them is.
DType WorkingDType(std::optional<DType> wanted, std::initializer_list<DType> inputs);

// Rounds numbers to f32, f64, c64 or c128. Refuses a finite one that would become infinite, and
// complex numbers for a real dtype.
absl::StatusOr<HostArray> Cast(HostArray array, DType dtype);

// Refuses NaN and infinity in an array of one of those.
absl::Status CheckFinite(const HostArray& array);

// Casts the array of the file `name`, and refuses it unless it is then finite.
absl::StatusOr<HostArray> FiniteAs(DType dtype, HostArray array, const std::string& name);

// Whether `method` reads only one triangle, so that the matrix must be checked first.
bool NeedsSymmetry(Method method);
// `a` holds square matrices of one of those. Refuses the first pair for which
// |a[i,j] - conj(a[j,i])| > 32 * n * eps * size. The size is sqrt(|a[i,i] * a[j,j]|), but for a
// spectral method, where the diagonal may be zero, that of the matrix's largest element.
absl::Status CheckSymmetric(const HostArray& a, Method method, double eps);
// Whether the matrices of `a` hold only zeros or NaN above their diagonals.
bool HoldsOnlyLowerTriangles(const HostArray& a);

// `b` as a vector if it is a single row or column of `length` numbers, and else as it is.
absl::StatusOr<HostArray> AsRightHandSide(HostArray b, int64_t length);
// Whether `b`, of the file `name`, holds vectors [..., m] and not matrices [..., m, k] for `a`. As
// in NumPy it is matrices where both fit, and then a note says so.
bool HoldsVectorsFor(const Shape& a, const Shape& b, const std::string& name);

}  // namespace linalgd::cli
