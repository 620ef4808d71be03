// The triangle is cut into strips that fit in the cache. Each column meets each strip in a call of
// its own, so all columns see the same operations, and the triangle is read from memory once.

#include "core/cpu/narrow_solve.h"

#include <algorithm>

#include "core/array/status_macros.h"
#include "core/cpu/blas.h"

namespace linalgd::core {
namespace {

constexpr int64_t kSmallestOrder = 288;
constexpr int64_t kMostColumns = 16;
// A strip's lines, and their length. OpenBLAS gives a gemv of this size to one thread.
constexpr int64_t kLines = 8;
constexpr int64_t kLength = 1024;

// Solves in place for `columns` contiguous vectors, which start at `x` and are `pitch` apart.
template <typename T>
void SolveVectors(const Triangle& triangle, T* x, int64_t pitch, int64_t columns) {
  const Layout& layout = triangle.matrices.layout;
  const int64_t n = layout.shape[1];
  const int64_t row_stride = layout.strides[1];
  const int64_t column_stride = layout.strides[2];
  const bool by_rows = column_stride == 1;
  const T* const a = MatrixAt<const T>(triangle.matrices, 0);

  // Takes the unknowns from `left` on out of the equations from `top` on.
  const auto eliminate = [&](int64_t top, int64_t height, int64_t left, int64_t width) {
    for (T* vector = x; vector < x + columns * pitch; vector += pitch) {
      Pick<T>(cblas_sgemv, cblas_dgemv)(
          by_rows ? CblasRowMajor : CblasColMajor, CblasNoTrans, height, width, -1,
          a + top * row_stride + left * column_stride, by_rows ? row_stride : column_stride,
          vector + left, 1, 1, vector + top, 1);
    }
  };
  const auto substitute = [&](int64_t first, int64_t end) {
    for (int64_t step = 0; step < end - first; ++step) {
      const int64_t i = triangle.lower ? first + step : end - 1 - step;
      const T* const row = a + i * row_stride;
      for (T* vector = x; vector < x + columns * pitch; vector += pitch) {
        T rest = vector[i];
        for (int64_t j = triangle.lower ? first : i + 1; j < (triangle.lower ? i : end); ++j) {
          rest -= row[j * column_stride] * vector[j];
        }
        vector[i] = triangle.unit_diagonal ? rest : rest / row[i * column_stride];
      }
    }
  };

  for (int64_t done = 0; done < n; done += kLines) {
    const int64_t lines = std::min(kLines, n - done);
    const int64_t first = triangle.lower ? done : n - done - lines;
    // Rows take in the unknowns that are solved. Columns pass their own on to the other equations.
    const bool before = by_rows == triangle.lower;
    const int64_t end = before ? first : n;
    if (!by_rows) substitute(first, first + lines);
    for (int64_t at = before ? 0 : first + lines; at < end; at += kLength) {
      const int64_t length = std::min(kLength, end - at);
      if (by_rows) {
        eliminate(first, lines, at, length);
      } else {
        eliminate(at, length, first, lines);
      }
    }
    if (by_rows) substitute(first, first + lines);
  }
}

}  // namespace

bool IsNarrowSolve(const View& x) {
  return (x.dtype == DType::kF32 || x.dtype == DType::kF64) && x.shape()[0] == 1 &&
         x.shape()[1] >= kSmallestOrder && x.shape()[2] <= kMostColumns;
}

absl::Status SolveNarrow(Stream& stream, const Triangle& triangle, const MutableView& x) {
  const int64_t n = x.shape()[1];
  const int64_t columns = x.shape()[2];
  // All vectors are aligned alike, since a kernel may treat an unaligned start apart.
  const int64_t pitch = n + (-n & (Allocator::kAlignment / x.dtype.size() - 1));
  LINALGD_ASSIGN_OR_RETURN(const Memory work, stream.Allocate(columns * pitch * x.dtype.size()));
  VisitReal(x.dtype, [&]<typename T>(T) {
    T* const rows = MatrixAt<T>(x, 0);
    T* const vectors = work.as<T>();
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t c = 0; c < columns; ++c) vectors[c * pitch + i] = rows[i * columns + c];
    }
    InBlasTurn(Flops(x, n), [&] { SolveVectors(triangle, vectors, pitch, columns); });
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t c = 0; c < columns; ++c) rows[i * columns + c] = vectors[c * pitch + i];
    }
  });
  return absl::OkStatus();
}

}  // namespace linalgd::core
