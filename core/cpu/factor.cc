// The CPU primitives that OpenBLAS and LAPACK compute, with the checks that those leave out.
// Factors are kept column-major, so that LAPACKE's `_work` forms neither allocate nor transpose.

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/array/status_macros.h"
#include "core/cpu/cpu_stream.h"

namespace linalgd::core {
namespace {

constexpr int kMaxBlasThreads = 16;
constexpr double kLongCallFlops = 2e8;
std::mutex long_calls;
std::mutex short_calls;

// Reflectors that are applied together.
constexpr int64_t kBlock = 32;

// The routine for T.
template <typename T>
constexpr auto Pick(auto for_float, auto for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

// Calls `body(T{})` for f32 or f64, which does about `flops` of work in OpenBLAS.
//
// Its callers share one set of threads and spin while they wait for them, so they take turns. Long
// calls have a queue of their own, and do not hold up the short ones.
template <typename Body>
absl::Status WithBlas(DType dtype, double flops, Body body) {
  const std::lock_guard lock(flops > kLongCallFlops ? long_calls : short_calls);
  dtype == DType::kF32 ? body(float{}) : body(double{});
  return absl::OkStatus();
}

// Of a product of `x` with matrices of `order` columns.
double Flops(const View& x, int64_t order) { return 2.0 * x.layout.count() * order; }

// Matrix `index` of a batch.
template <typename T, typename Byte>
T* MatrixAt(const BasicView<Byte>& batch, int64_t index) {
  return reinterpret_cast<T*>(batch.data()) + index * batch.layout.strides[0];
}

// Whether no element of `a`, or of its lower triangle, is NaN or larger than `bound`.
template <typename T>
bool IsBounded(const T* a, int64_t m, int64_t n, bool lower,
               T bound = std::numeric_limits<T>::max()) {
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = lower ? j : 0; i < m; ++i) {
      if (!(std::abs(a[j * m + i]) <= bound)) return false;
    }
  }
  return true;
}

template <typename T>
int32_t Lu(T* a, int n, lapack_int* exchanges, int32_t* permutation) {
  std::iota(permutation, permutation + n, 0);
  if (!IsBounded(a, n, n, false)) return kInfoNotFinite;
  const int32_t info =
      Pick<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work)(LAPACK_COL_MAJOR, n, n, a, n, exchanges);
  if (!IsBounded(a, n, n, false)) return kInfoNotFinite;
  for (int i = 0; i < n; ++i) std::swap(permutation[i], permutation[exchanges[i] - 1]);
  return info;
}

template <typename T>
int32_t Cholesky(T* a, int n) {
  if (!IsBounded(a, n, n, true)) return kInfoNotFinite;
  const int32_t info =
      Pick<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work)(LAPACK_COL_MAJOR, 'L', n, a, n);
  if (info != 0) return info;
  // An element of L that overflows makes its row's pivot negative or NaN, and OpenBLAS passes NaN.
  for (int64_t k = 0; k < n; ++k) {
    if (!(a[k * n + k] > 0)) return static_cast<int32_t>(k + 1);
  }
  return 0;
}

template <typename T>
int32_t Qr(T* a, int m, int n, double tolerance, T* tau, T* work, int work_size) {
  const int steps = std::min(m, n);
  std::fill_n(tau, steps, T{0});
  // Where twice a column's norm overflows, geqrf makes a wrong reflector and says nothing.
  const T bound = std::numeric_limits<T>::max() / (4 * std::sqrt(static_cast<T>(m)));
  if (!IsBounded(a, m, n, false, bound)) return kInfoNotFinite;
  Pick<T>(LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work)(LAPACK_COL_MAJOR, m, n, a, m, tau, work,
                                                    work_size);
  if (!IsBounded(a, m, n, false)) return kInfoNotFinite;
  for (int64_t k = 0; k < steps; ++k) {
    const T* column = a + k * m;
    long double squares = 0;
    for (int64_t i = 0; i <= k; ++i) squares += static_cast<long double>(column[i]) * column[i];
    if (std::abs(column[k]) <= tolerance * std::sqrt(squares)) return static_cast<int32_t>(k + 1);
  }
  return 0;
}

}  // namespace

int LimitBlasThreads() {
  const int threads = std::min(openblas_get_num_threads(), kMaxBlasThreads);
  openblas_set_num_threads(threads);
  return threads;
}

absl::Status CpuStream::Matmul(const View& a, const View& b, const MutableView& c) {
  const MatrixPitch left = *Pitch(a.layout);
  const MatrixPitch right = *Pitch(b.layout);
  return WithBlas(c.dtype, Flops(c, a.shape()[2]), [&]<typename T>(T) {
    for (int64_t i = 0; i < c.shape()[0]; ++i) {
      Pick<T>(cblas_sgemm, cblas_dgemm)(
          CblasRowMajor, left.column_major ? CblasTrans : CblasNoTrans,
          right.column_major ? CblasTrans : CblasNoTrans, c.shape()[1], c.shape()[2], a.shape()[2],
          1, MatrixAt<const T>(a, i), left.pitch, MatrixAt<const T>(b, i), right.pitch, 0,
          MatrixAt<T>(c, i), c.shape()[2]);
    }
  });
}

absl::Status CpuStream::Factor(const View& a, double tolerance, Factors& factors) {
  factors.column_major = true;
  const MutableView packed = factors.packed_view();
  const int m = static_cast<int>(factors.rows);
  const int n = static_cast<int>(factors.columns);
  const int work_size =
      static_cast<int>(std::min(n * std::min<int64_t>(m, kBlock), kMaxMatrixElements));
  LINALGD_ASSIGN_OR_RETURN(const Memory work, Allocate(work_size * a.dtype.size()));
  LINALGD_RETURN_IF_ERROR(Copy(a, packed));
  return WithBlas(a.dtype, Flops(a, factors.steps()), [&]<typename T>(T) {
    for (int64_t i = 0; i < factors.count; ++i) {
      T* matrix = MatrixAt<T>(packed, i);
      int32_t& info = factors.info.as<int32_t>()[i];
      if (factors.method == Method::kLu) {
        info = Lu(matrix, n, work.as<lapack_int>(), factors.permutation.as<int32_t>() + i * n);
      } else if (factors.method == Method::kCholesky) {
        info = Cholesky(matrix, n);
      } else {
        info = Qr(matrix, m, n, tolerance, factors.tau.as<T>() + i * factors.steps(), work.as<T>(),
                  work_size);
      }
    }
  });
}

absl::Status CpuStream::TriangularSolve(const Triangle& triangle, const MutableView& x) {
  // Read by rows, a column-major triangle is the transpose of the one that is meant.
  const MatrixPitch form = *Pitch(triangle.matrices.layout);
  return WithBlas(x.dtype, Flops(x, x.shape()[1]), [&]<typename T>(T) {
    for (int64_t i = 0; i < x.shape()[0]; ++i) {
      Pick<T>(cblas_strsm, cblas_dtrsm)(
          CblasRowMajor, CblasLeft, triangle.lower != form.column_major ? CblasLower : CblasUpper,
          form.column_major ? CblasTrans : CblasNoTrans,
          triangle.unit_diagonal ? CblasUnit : CblasNonUnit, x.shape()[1], x.shape()[2], 1,
          MatrixAt<const T>(triangle.matrices, i), form.pitch, MatrixAt<T>(x, i), x.shape()[2]);
    }
  });
}

// Not ormqr, which writes to the factors while it works: other streams may be reading them.
absl::Status CpuStream::ApplyQ(const Factors& qr, bool transpose, const MutableView& x) {
  const int64_t m = qr.rows;
  const int64_t k = x.shape()[2];
  const int64_t block = std::min(kBlock, qr.steps());
  const int64_t blocks = (qr.steps() + block - 1) / block;
  LINALGD_ASSIGN_OR_RETURN(const Memory work, Allocate(block * (block + k) * x.dtype.size()));
  const View packed = qr.packed_view();
  return WithBlas(x.dtype, Flops(x, qr.steps()), [&]<typename T>(T) {
    T* const mixer = work.as<T>();
    for (int64_t i = 0; i < qr.count; ++i) {
      for (int64_t step = 0; step < blocks; ++step) {
        const int64_t first = (transpose ? step : blocks - 1 - step) * block;
        const int64_t width = std::min(block, qr.steps() - first);
        const T* reflectors = MatrixAt<const T>(packed, i) + first * m + first;
        Pick<T>(LAPACKE_slarft_work, LAPACKE_dlarft_work)(
            LAPACK_COL_MAJOR, 'F', 'C', m - first, width, reflectors, m,
            qr.tau.as<T>() + i * qr.steps() + first, mixer, block);
        // LAPACK sees the transpose of x, so Q goes on its right, transposed.
        Pick<T>(LAPACKE_slarfb_work, LAPACKE_dlarfb_work)(
            LAPACK_COL_MAJOR, 'R', transpose ? 'N' : 'T', 'F', 'C', k, m - first, width, reflectors,
            m, mixer, block, MatrixAt<T>(x, i) + first * k, k, mixer + block * block, k);
      }
    }
  });
}

}  // namespace linalgd::core
