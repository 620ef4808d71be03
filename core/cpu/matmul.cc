#include <algorithm>
#include <complex>

#include "core/cpu/blas.h"
#include "core/cpu/cpu_primitives.h"

namespace linalgd::core {
namespace {

void MultiplyIntegers(const View& a, const View& b, const MutableView& c) {
  const int64_t columns = c.shape()[2];
  const Shape& left = a.layout.strides;
  const Shape& right = b.layout.strides;
  auto* row = reinterpret_cast<uint64_t*>(c.data());
  for (int64_t matrix = 0; matrix < c.shape()[0]; ++matrix) {
    for (int64_t i = 0; i < c.shape()[1]; ++i, row += columns) {
      std::fill_n(row, columns, 0);
      for (int64_t k = 0; k < a.shape()[2]; ++k) {
        const uint64_t factor = MatrixAt<const uint64_t>(a, matrix)[i * left[1] + k * left[2]];
        const uint64_t* const other = MatrixAt<const uint64_t>(b, matrix) + k * right[1];
        for (int64_t j = 0; j < columns; ++j) row[j] += factor * other[j * right[2]];
      }
    }
  }
}

// `one` and `zero` are as `gemm` takes them.
template <typename T>
void Multiply(auto gemm, auto one, auto zero, const View& a, const View& b, const MutableView& c) {
  const MatrixPitch left = *Pitch(a.layout);
  const MatrixPitch right = *Pitch(b.layout);
  for (int64_t i = 0; i < c.shape()[0]; ++i) {
    gemm(CblasRowMajor, left.column_major ? CblasTrans : CblasNoTrans,
         right.column_major ? CblasTrans : CblasNoTrans, c.shape()[1], c.shape()[2], a.shape()[2],
         one, MatrixAt<const T>(a, i), left.pitch, MatrixAt<const T>(b, i), right.pitch, zero,
         MatrixAt<T>(c, i), c.shape()[2]);
  }
}

}  // namespace

absl::Status CpuProducts::Matmul(const View& a, const View& b, const MutableView& c) {
  if (c.dtype == DType::kU64) {
    MultiplyIntegers(a, b, c);
    return absl::OkStatus();
  }
  return WithBlas(c.dtype.real(), Flops(c, a.shape()[2]), [&]<typename T>(T) {
    if (!c.dtype.is_complex())
      return Multiply<T>(Pick<T>(cblas_sgemm, cblas_dgemm), T{1}, T{0}, a, b, c);
    const std::complex<T> one = 1;
    const std::complex<T> zero = 0;
    Multiply<std::complex<T>>(Pick<T>(cblas_cgemm, cblas_zgemm), &one, &zero, a, b, c);
  });
}

}  // namespace linalgd::core
