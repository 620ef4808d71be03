// The CPU primitives that use a factorization.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "core/array/status_macros.h"
#include "core/cpu/blas.h"
#include "core/cpu/cpu_primitives.h"
#include "core/cpu/narrow_solve.h"

namespace linalgd::core {
namespace {

// Sorts `permutation` by exchanges, and returns -1 for an odd number of them or else 1.
int SignOf(std::vector<int32_t>& permutation) {
  int sign = 1;
  for (int32_t i = 0; i < std::ssize(permutation); ++i) {
    for (; permutation[i] != i; sign = -sign)
      std::swap(permutation[i], permutation[permutation[i]]);
  }
  return sign;
}

// OpenBLAS multiplies by the reciprocals of the diagonal, which overflow or lose digits near the
// ends of the range.
template <typename T>
bool HasNormalReciprocals(const Triangle& triangle, int64_t matrix) {
  const Layout& layout = triangle.matrices.layout;
  const T* const a = MatrixAt<const T>(triangle.matrices, matrix);
  for (int64_t i = 0; !triangle.unit_diagonal && i < layout.shape[1]; ++i) {
    if (!std::isnormal(1 / std::abs(a[i * (layout.strides[1] + layout.strides[2])]))) return false;
  }
  return true;
}

// x = triangle^-1 x by divisions, for row-major x [n, k].
template <typename T>
void Substitute(const Triangle& triangle, int64_t matrix, T* x, int64_t k) {
  const Layout& layout = triangle.matrices.layout;
  const int64_t n = layout.shape[1];
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = triangle.lower ? step : n - 1 - step;
    const T* const row = MatrixAt<const T>(triangle.matrices, matrix) + i * layout.strides[1];
    for (int64_t j = triangle.lower ? 0 : i + 1; j < (triangle.lower ? i : n); ++j) {
      for (int64_t c = 0; c < k; ++c) x[i * k + c] -= row[j * layout.strides[2]] * x[j * k + c];
    }
    for (int64_t c = 0; c < k; ++c) x[i * k + c] /= row[i * layout.strides[2]];
  }
}

}  // namespace

absl::Status CpuLinalg::CopyTriangle(const Triangle& triangle, const MutableView& out) {
  LINALGD_RETURN_IF_ERROR(stream_.elementwise().Copy(triangle.matrices, out));
  const int64_t rows = out.shape()[1];
  const int64_t columns = out.shape()[2];
  VisitFactorizable(out.dtype, [&]<typename T>(T) {
    T* row = reinterpret_cast<T*>(out.data());
    for (int64_t i = 0; i < out.shape()[0] * rows; ++i, row += columns) {
      const int64_t diagonal = i % rows;
      std::fill(triangle.lower ? row + std::min(diagonal + 1, columns) : row,
                triangle.lower ? row + columns : row + std::min(diagonal, columns), T(0));
      if (triangle.unit_diagonal && diagonal < columns) row[diagonal] = T(1);
    }
  });
  return absl::OkStatus();
}

absl::Status CpuLinalg::Permute(const Factors& lu, bool inverse, const View& in,
                                const MutableView& out) {
  const int64_t row_size = in.shape()[2] * in.dtype.size();
  for (int64_t row = 0; row < lu.count * lu.rows; ++row) {
    const int64_t other = row - row % lu.rows + lu.permutation.as<int32_t>()[row];
    std::memcpy(out.data() + (inverse ? other : row) * row_size,
                in.data() + (inverse ? row : other) * row_size, row_size);
  }
  return absl::OkStatus();
}

absl::Status CpuLinalg::TriangularSolve(const Triangle& triangle, const MutableView& x) {
  if (IsNarrowSolve(x)) return SolveNarrow(stream_, triangle, x);
  // Read by rows, a column-major triangle is the transpose of the one that is meant.
  const MatrixPitch form = *Pitch(triangle.matrices.layout);
  return WithLapack(x.dtype, Flops(x, x.shape()[1]), [&]<typename T>(T) {
    // The complex routines take their factor by its address.
    const T one = 1;
    const auto factor = std::get<kHasTwoParts<T>>(std::pair(one, &one));
    for (int64_t i = 0; i < x.shape()[0]; ++i) {
      if (!HasNormalReciprocals<T>(triangle, i)) {
        Substitute(triangle, i, MatrixAt<T>(x, i), x.shape()[2]);
        continue;
      }
      Pick<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
          CblasRowMajor, CblasLeft, triangle.lower != form.column_major ? CblasLower : CblasUpper,
          form.column_major ? CblasTrans : CblasNoTrans,
          triangle.unit_diagonal ? CblasUnit : CblasNonUnit, x.shape()[1], x.shape()[2], factor,
          MatrixAt<const T>(triangle.matrices, i), form.pitch, MatrixAt<T>(x, i), x.shape()[2]);
    }
  });
}

// Not ormqr, which writes to the factors while it works: other streams may be reading them.
absl::Status CpuLinalg::ApplyQ(const Factors& qr, bool transpose, const MutableView& x) {
  const int64_t m = qr.rows;
  const int64_t k = x.shape()[2];
  const int64_t block = std::min(kReflectorBlock, qr.steps());
  const int64_t blocks = (qr.steps() + block - 1) / block;
  LINALGD_ASSIGN_OR_RETURN(const Memory work,
                           stream_.Allocate(block * (block + k) * x.dtype.size()));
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

absl::Status CpuLinalg::DivideByValues(const Factors& spectral, const MutableView& x) {
  const int64_t n = spectral.steps();
  const int64_t k = x.shape()[2];
  VisitReal(x.dtype, [&]<typename T>(T) {
    for (int64_t row = 0; row < spectral.count * n; ++row) {
      const T* const values = spectral.values.as<T>() + row / n * n;
      const T value = values[row % n];
      const double cut =
          spectral.tolerance * std::max(std::abs(values[0]), std::abs(values[n - 1]));
      for (T& element : absl::MakeSpan(reinterpret_cast<T*>(x.data()) + row * k, k)) {
        element = std::abs(value) > cut ? element / value : element * 0;
      }
    }
  });
  return absl::OkStatus();
}

absl::Status CpuLinalg::Logdet(const Factors& factors, int power, const MutableView& out) {
  const int64_t n = factors.rows;
  std::vector<int32_t> order;
  VisitReal(out.dtype, [&]<typename T>(T) {
    for (int64_t i = 0; i < factors.count; ++i) {
      if (const auto* const rows = factors.permutation.as<int32_t>(); rows != nullptr) {
        order.assign(rows + i * n, rows + (i + 1) * n);
      }
      int sign = SignOf(order);
      long double log = 0;
      for (int64_t k = 0; k < n; ++k) {
        const double pivot = factors.packed.as<T>()[(i * n + k) * n + k];
        sign *= (pivot > 0) - (pivot < 0);
        log += std::log(std::abs(pivot));
      }
      reinterpret_cast<T*>(out.data())[i] = static_cast<T>(sign);
      reinterpret_cast<T*>(out.data())[factors.count + i] = static_cast<T>(power * log);
    }
  });
  return absl::OkStatus();
}

}  // namespace linalgd::core
