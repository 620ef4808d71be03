// What is not finite never reaches LAPACK, which can hang on it or pass over it.

#include "core/cpu/spectral.h"

#include <algorithm>
#include <utility>

#include "core/array/status_macros.h"
#include "core/cpu/blas.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

// The pieces of one call of LAPACK.
template <typename T>
struct Call {
  T* a;  // Column-major.
  T* values;
  int64_t offset;  // Of the matrix's vectors.
  T* work;
  lapack_int work_size;  // -1 asks for it.
  lapack_int* integers;
};

// Calls `routine(call)`, which returns LAPACK's `info`, for each matrix. It may use 8 n + 8
// integers.
template <typename T>
absl::Status ForEachMatrix(Stream& stream, const View& a, const Factors& f, bool lower,
                           const auto& routine) {
  const int64_t n = f.rows;
  T wanted = 0;
  lapack_int unused = 0;
  routine(Call<T>{nullptr, nullptr, 0, &wanted, -1, &unused});
  // The size came back as a float, perhaps rounded down.
  const auto work_size = static_cast<lapack_int>(wanted * 1.001 + 1);
  LINALGD_ASSIGN_OR_RETURN(const Memory work, stream.Allocate(work_size * sizeof(T)));
  LINALGD_ASSIGN_OR_RETURN(const Memory integers,
                           stream.Allocate((8 * n + 8) * sizeof(lapack_int)));
  LINALGD_ASSIGN_OR_RETURN(const Memory copy, stream.Allocate(n * n * sizeof(T)));
  for (int64_t i = 0; i < f.count; ++i) {
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(a.With(a.layout.Indexed(0, i)),
                                                      {copy.data(), f.dtype, {0, {n, n}, {1, n}}}));
    const Call<T> call = {copy.as<T>(), f.values.as<T>() + i * n, i * n * n, work.as<T>(),
                          work_size,    integers.as<lapack_int>()};
    const bool finite = IsBounded(call.a, n, n, lower);
    if (!finite) std::fill_n(call.a, n * n, T{0});
    int32_t info = 0;
    InBlasTurn(10.0 * n * n * n, [&] { info = routine(call); });
    f.info.as<int32_t>()[i] = finite && IsBounded(call.values, n, 1, false) ? info : kInfoNotFinite;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CpuEigh(Stream& stream, const View& a, const Factors& f) {
  const int n = static_cast<int>(f.rows);
  return VisitReal(f.dtype, [&]<typename T>(T) {
    return ForEachMatrix<T>(stream, a, f, true, [&](const Call<T>& call) {
      const int32_t info = Pick<T>(LAPACKE_ssyevd_work, LAPACKE_dsyevd_work)(
          LAPACK_COL_MAJOR, f.values_only ? 'N' : 'V', 'L', n, call.a, n, call.values, call.work,
          call.work_size, call.integers, 8 * n + 8);
      if (!f.values_only && call.work_size > 0)
        std::copy_n(call.a, n * n, f.right.as<T>() + call.offset);
      return info;
    });
  });
}

absl::Status CpuSvd(Stream& stream, const View& a, const Factors& f) {
  const int n = static_cast<int>(f.rows);
  return VisitReal(f.dtype, [&]<typename T>(T) {
    return ForEachMatrix<T>(stream, a, f, false, [&](const Call<T>& call) {
      T* const left = f.values_only ? nullptr : f.left.as<T>() + call.offset;
      T* const right = f.values_only ? nullptr : f.right.as<T>() + call.offset;
      const int32_t info = Pick<T>(LAPACKE_sgesdd_work, LAPACKE_dgesdd_work)(
          LAPACK_COL_MAJOR, f.values_only ? 'N' : 'S', n, n, call.a, n, call.values, left, n, right,
          n, call.work, call.work_size, call.integers);
      // VH is column-major too.
      for (int i = 0; !f.values_only && call.work_size > 0 && i < n; ++i) {
        for (int j = 0; j < i; ++j) std::swap(right[i * n + j], right[j * n + i]);
      }
      return info;
    });
  });
}

}  // namespace linalgd::core
