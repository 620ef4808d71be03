// What is not finite never reaches LAPACK, which can hang on it or pass over it.

#include "core/cpu/spectral.h"

#include <algorithm>
#include <utility>

#include "core/array/status_macros.h"
#include "core/cpu/blas.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

// The pieces of one call of LAPACK.
template <typename T>
struct Call {
  // Of this matrix, if it has any.
  T* Vectors(const Memory& all) const {
    return asks() || all.size() == 0 ? nullptr : all.as<T>() + offset;
  }
  bool asks() const { return work_size < 0; }

  T* a;               // Column-major.
  PartOf<T>* values;  // Two for each complex one.
  int64_t offset;     // Of the matrix's vectors.
  T* work;
  lapack_int work_size;  // -1 asks for it.
  lapack_int* integers;
  PartOf<T>* reals;
};

// Calls `routine(call)`, which returns LAPACK's `info`, for each matrix. It may use 8 n + 8
// integers, and `real_count` reals.
template <typename T>
absl::Status ForEachMatrix(Stream& stream, const View& a, const Factors& f, int64_t real_count,
                           const auto& routine) {
  using Real = PartOf<T>;
  const int64_t n = f.rows;
  const bool lower = f.method == Method::kEigh;
  LINALGD_ASSIGN_OR_RETURN(const Memory integers,
                           stream.Allocate((8 * n + 8) * sizeof(lapack_int)));
  LINALGD_ASSIGN_OR_RETURN(const Memory reals, stream.Allocate(real_count * sizeof(Real)));
  T wanted = 0;
  routine(Call<T>{nullptr, nullptr, 0, &wanted, -1, integers.as<lapack_int>(), reals.as<Real>()});
  // The size came back as a float, perhaps rounded down.
  const auto work_size = static_cast<lapack_int>(std::real(wanted) * 1.001 + 1);
  // OpenBLAS's complex products can read one column past a matrix.
  const int64_t spare = kHasTwoParts<T> ? n : 0;
  LINALGD_ASSIGN_OR_RETURN(const Memory work, stream.Allocate((work_size + spare) * sizeof(T)));
  LINALGD_ASSIGN_OR_RETURN(const Memory copy, stream.Allocate((n * n + spare) * sizeof(T)));
  const MutableView matrix = {copy.data(), f.dtype, {0, {n, n}, {1, n}}};
  const MutableView values = AsRealColumns(f.values_view());
  for (int64_t i = 0; i < f.count; ++i) {
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(a.With(a.layout.Indexed(0, i)), matrix));
    if (lower) LINALGD_RETURN_IF_ERROR(MakeDiagonalsReal(stream, matrix));
    const Call<T> call = {copy.as<T>(), MatrixAt<Real>(values, i), i * n * n,       work.as<T>(),
                          work_size,    integers.as<lapack_int>(), reals.as<Real>()};
    const bool finite = IsBounded(call.a, n, n, lower);
    if (!finite) std::fill_n(call.a, n * n, T{0});
    int32_t info = 0;
    InBlasTurn(10.0 * n * n * n, [&] { info = routine(call); });
    f.info.as<int32_t>()[i] =
        finite && IsBounded(call.values, values.shape()[1], 1, false) ? info : kInfoNotFinite;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CpuEigh(Stream& stream, const View& a, const Factors& f) {
  const int n = static_cast<int>(f.rows);
  const int reals = f.dtype.is_complex() ? (f.values_only ? 0 : 2 * n * n) + 5 * n + 1 : 0;
  return VisitFactorizable(f.dtype, [&]<typename T>(T) {
    return ForEachMatrix<T>(stream, a, f, reals, [&](const Call<T>& call) {
      const auto run = [&](auto... rest) {
        return Pick<T>(LAPACKE_ssyevd_work, LAPACKE_dsyevd_work, LAPACKE_cheevd_work,
                       LAPACKE_zheevd_work)(LAPACK_COL_MAJOR, f.values_only ? 'N' : 'V', 'L', n,
                                            call.a, n, call.values, call.work, call.work_size,
                                            rest..., call.integers, 8 * n + 8);
      };
      int32_t info = 0;
      if constexpr (kHasTwoParts<T>) {
        info = run(call.reals, reals);
      } else {
        info = run();
      }
      if (T* const vectors = call.Vectors(f.right)) std::copy_n(call.a, n * n, vectors);
      return info;
    });
  });
}

absl::Status CpuSvd(Stream& stream, const View& a, const Factors& f) {
  const int n = static_cast<int>(f.rows);
  const int reals = f.dtype.is_complex() ? (f.values_only ? 0 : 5 * n * n) + 7 * n : 0;
  return VisitFactorizable(f.dtype, [&]<typename T>(T) {
    return ForEachMatrix<T>(stream, a, f, reals, [&](const Call<T>& call) {
      T* const right = call.Vectors(f.right);
      const auto run = [&](auto... rest) {
        return Pick<T>(LAPACKE_sgesdd_work, LAPACKE_dgesdd_work, LAPACKE_cgesdd_work,
                       LAPACKE_zgesdd_work)(LAPACK_COL_MAJOR, f.values_only ? 'N' : 'S', n, n,
                                            call.a, n, call.values, call.Vectors(f.left), n, right,
                                            n, call.work, call.work_size, rest..., call.integers);
      };
      int32_t info = 0;
      if constexpr (kHasTwoParts<T>) {
        info = run(call.reals);
      } else {
        info = run();
      }
      // VH is column-major too.
      for (int i = 0; right != nullptr && i < n; ++i) {
        for (int j = 0; j < i; ++j) std::swap(right[i * n + j], right[j * n + i]);
      }
      return info;
    });
  });
}

absl::Status CpuEig(Stream& stream, const View& a, const Factors& f) {
  const int n = static_cast<int>(f.rows);
  const char job = f.values_only ? 'N' : 'V';
  return VisitFactorizable(f.dtype, [&]<typename T>(T) {
    return ForEachMatrix<T>(stream, a, f, 2 * f.rows, [&](const Call<T>& call) {
      const auto geev =
          Pick<T>(LAPACKE_sgeev_work, LAPACKE_dgeev_work, LAPACKE_cgeev_work, LAPACKE_zgeev_work);
      T* const vectors = call.Vectors(f.right);
      int32_t info = 0;
      if constexpr (kHasTwoParts<T>) {
        info = geev(LAPACK_COL_MAJOR, 'N', job, n, call.a, n, reinterpret_cast<T*>(call.values),
                    nullptr, 1, vectors, n, call.work, call.work_size, call.reals);
      } else {
        std::fill_n(call.reals, 2 * n, 0);
        info = geev(LAPACK_COL_MAJOR, 'N', job, n, call.a, n, call.reals, call.reals + n, nullptr,
                    1, vectors, n, call.work, call.work_size);
        for (int i = 0; !call.asks() && i < 2 * n; ++i) {
          call.values[i] = call.reals[i % 2 * n + i / 2];
        }
      }
      return info != 0 || vectors == nullptr || IsBounded(vectors, n, n, false) ? info
                                                                                : kInfoNotFinite;
    });
  });
}

}  // namespace linalgd::core
