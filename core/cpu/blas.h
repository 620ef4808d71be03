// How the CPU back end calls OpenBLAS and LAPACKE.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>

// LAPACKE takes its complex types from these.
// NOLINTBEGIN(readability-identifier-naming)
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
// NOLINTEND(readability-identifier-naming)
#include <cblas.h>
#include <lapacke.h>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// Reflectors that are applied together.
inline constexpr int64_t kReflectorBlock = 32;

// Caps OpenBLAS's own threads, which multiply with the server's, and returns their number.
int LimitBlasThreads();

// Runs `work`, which does about `flops` in OpenBLAS. Its callers share one set of threads and spin
// while they wait for them, so they take turns. Long calls have a queue of their own, and do not
// hold up the short ones.
void InBlasTurn(double flops, absl::FunctionRef<void()> work);

// The same for `body(T{})`, with the type of f32 or f64.
template <typename Body>
absl::Status WithBlas(DType dtype, double flops, Body body) {
  InBlasTurn(flops, [&] { VisitReal(dtype, body); });
  return absl::OkStatus();
}

// The routine for T.
template <typename T>
constexpr auto Pick(auto for_float, auto for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    static_assert(std::is_same_v<T, double>);
    return for_double;
  }
}

template <typename T>
using PartOf = decltype(std::abs(T{}));
template <typename T>
inline constexpr bool kHasTwoParts = !std::is_same_v<T, PartOf<T>>;

template <typename T>
constexpr auto Pick(auto for_f32, auto for_f64, auto for_c64, auto for_c128) {
  return std::get<kHasTwoParts<T>>(
      std::tuple(Pick<PartOf<T>>(for_f32, for_f64), Pick<PartOf<T>>(for_c64, for_c128)));
}

// As WithBlas, also for c64 and c128.
template <typename Body>
absl::Status WithLapack(DType dtype, double flops, Body body) {
  InBlasTurn(flops * (dtype.is_complex() ? 4 : 1), [&] { VisitFactorizable(dtype, body); });
  return absl::OkStatus();
}

// Whether no part of an element of column-major `a`, or of its lower triangle, is NaN or larger
// than `bound`.
template <typename T>
bool IsBounded(const T* a, int64_t m, int64_t n, bool lower,
               PartOf<T> bound = std::numeric_limits<PartOf<T>>::max()) {
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = lower ? j : 0; i < m; ++i) {
      const T x = a[j * m + i];
      if (!(std::abs(std::real(x)) <= bound && std::abs(std::imag(x)) <= bound)) return false;
    }
  }
  return true;
}

// Of a product of `x` with matrices of `order` columns.
inline double Flops(const View& x, int64_t order) { return 2.0 * x.layout.count() * order; }

// Matrix `index` of a batch.
template <typename T, typename Byte>
T* MatrixAt(const BasicView<Byte>& batch, int64_t index) {
  return reinterpret_cast<T*>(batch.data()) + index * batch.layout.strides[0];
}

}  // namespace linalgd::core
