#include "core/cpu/blas.h"
#include "core/cpu/cpu_primitives.h"

namespace linalgd::core {

absl::Status CpuProducts::Matmul(const View& a, const View& b, const MutableView& c) {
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

}  // namespace linalgd::core
