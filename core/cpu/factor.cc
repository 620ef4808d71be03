// LAPACK's factorizations, with the checks that it leaves out.
// Factors are kept column-major, so that LAPACKE's `_work` forms neither allocate nor transpose.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/array/status_macros.h"
#include "core/cpu/blas.h"
#include "core/cpu/cpu_primitives.h"
#include "core/cpu/spectral.h"
#include "core/linalg/complex.h"

namespace linalgd::core {
namespace {

template <typename T>
int32_t Lu(T* a, int n, lapack_int* exchanges, int32_t* permutation) {
  std::iota(permutation, permutation + n, 0);
  // The reciprocal of a larger complex pivot can come out as zero.
  const PartOf<T> bound = std::numeric_limits<PartOf<T>>::max() / (kHasTwoParts<T> ? 4 : 1);
  if (!IsBounded(a, n, n, false)) return kInfoNotFinite;
  const int32_t info = Pick<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work,
                               LAPACKE_zgetrf_work)(LAPACK_COL_MAJOR, n, n, a, n, exchanges);
  if (!IsBounded(a, n, n, false, bound)) return kInfoNotFinite;
  for (int i = 0; i < n; ++i) std::swap(permutation[i], permutation[exchanges[i] - 1]);
  return info;
}

template <typename T>
int32_t Cholesky(T* a, int n) {
  if (!IsBounded(a, n, n, true)) return kInfoNotFinite;
  const int32_t info = Pick<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work,
                               LAPACKE_zpotrf_work)(LAPACK_COL_MAJOR, 'L', n, a, n);
  if (info != 0) return info;
  // An element of L that overflows makes its row's pivot negative or NaN, and OpenBLAS passes NaN.
  for (int64_t k = 0; k < n; ++k) {
    if (!(std::real(a[k * n + k]) > 0)) return static_cast<int32_t>(k + 1);
  }
  return 0;
}

template <typename T>
int32_t Qr(T* a, int m, int n, double tolerance, T* tau, T* work, int work_size) {
  const int steps = std::min(m, n);
  std::fill_n(tau, steps, T{0});
  // Where twice a column's norm overflows, geqrf makes a wrong reflector and says nothing.
  using Real = PartOf<T>;
  const Real bound = std::numeric_limits<Real>::max() / (4 * std::sqrt(static_cast<Real>(m)));
  if (!IsBounded(a, m, n, false, bound)) return kInfoNotFinite;
  Pick<T>(LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work, LAPACKE_zgeqrf_work)(
      LAPACK_COL_MAJOR, m, n, a, m, tau, work, work_size);
  if (!IsBounded(a, m, n, false)) return kInfoNotFinite;
  for (int64_t k = 0; k < steps; ++k) {
    const T* column = a + k * m;
    long double squares = 0;
    for (int64_t i = 0; i <= k; ++i) squares += std::norm(std::complex<long double>(column[i]));
    if (std::abs(column[k]) <= tolerance * std::sqrt(squares)) return static_cast<int32_t>(k + 1);
  }
  return 0;
}

// Calls `factorize(matrix, work, work_size, index)` for the `info` of each matrix, which it gets as
// a column-major copy in `factors.packed`.
template <typename Factorize>
absl::Status FactorInPlace(Stream& stream, const View& a, Factors& factors, Factorize factorize) {
  factors.column_major = true;
  const MutableView packed = factors.packed_view();
  const int work_size = static_cast<int>(
      std::min(factors.columns * std::min(factors.rows, kReflectorBlock), kMaxMatrixElements));
  LINALGD_ASSIGN_OR_RETURN(const Memory work, stream.Allocate(work_size * a.dtype.size()));
  LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(a, packed));
  if (factors.method == Method::kCholesky)
    LINALGD_RETURN_IF_ERROR(MakeDiagonalsReal(stream, packed));
  return WithLapack(a.dtype, Flops(a, factors.steps()), [&]<typename T>(T) {
    for (int64_t i = 0; i < factors.count; ++i) {
      factors.info.as<int32_t>()[i] = factorize(MatrixAt<T>(packed, i), work, work_size, i);
    }
  });
}

}  // namespace

absl::Status CpuLinalg::Factor(const View& a, Factors& factors) {
  const int m = static_cast<int>(factors.rows);
  const int n = static_cast<int>(factors.columns);
  switch (factors.method) {
    case Method::kLu:
      return FactorInPlace(
          stream_, a, factors, [&](auto* matrix, const Memory& work, int, int64_t i) {
            return Lu(matrix, n, work.as<lapack_int>(), factors.permutation.as<int32_t>() + i * n);
          });
    case Method::kCholesky:
      return FactorInPlace(stream_, a, factors, [&](auto* matrix, const Memory&, int, int64_t) {
        return Cholesky(matrix, n);
      });
    case Method::kQr:
      return FactorInPlace(
          stream_, a, factors,
          [&]<typename T>(T* matrix, const Memory& work, int work_size, int64_t i) {
            return Qr(matrix, m, n, factors.tolerance, factors.tau.as<T>() + i * factors.steps(),
                      work.as<T>(), work_size);
          });
    case Method::kEigh:
      return CpuEigh(stream_, a, factors);
    case Method::kSvd:
      return CpuSvd(stream_, a, factors);
    case Method::kEig:
      return CpuEig(stream_, a, factors);
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  std::abort();
}

// Only LAPACK's reflectors need an order.
absl::Status CpuLinalg::Adopt(Factors& factors) {
  return factors.method == Method::kQr ? factors.Reorder(stream_, true) : absl::OkStatus();
}

}  // namespace linalgd::core
