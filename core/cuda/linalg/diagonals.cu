// For Logdet a team of threads owns a matrix. It multiplies the fractions of the pivots and adds
// their exponents, so that one logarithm serves all. Bound by memory: each pivot costs a sector.
#include "core/cuda/linalg/diagonals.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kWarp = 32;
constexpr int kWholeBlock = 1024;

// fraction 2^exponent.
struct Product {
  __device__ void Multiply(double other_fraction, int other_exponent) {
    int carried = 0;
    fraction = frexp(fraction * other_fraction, &carried);
    exponent += other_exponent + carried;
  }

  template <int kLanes>
  __device__ void ShareInWarp() {
    for (int half = kLanes / 2; half > 0; half /= 2) {
      Multiply(__shfl_xor_sync(~0u, fraction, half), __shfl_xor_sync(~0u, exponent, half));
    }
  }

  double fraction;
  int exponent;
};

template <typename T, int kTeam>
__global__ void __launch_bounds__(kTeam == kWholeBlock ? kWholeBlock : kThreads)
    LogdetKernel(const T* __restrict__ packed, const int32_t* __restrict__ permutation,
                 int64_t count, int n, int power, T* out) {
  const int64_t matrix = FirstIndex() / kTeam;
  const int member = threadIdx.x % kTeam;
  Product product = {1, 0};
  for (int i = member; matrix < count && i < n; i += kTeam) {
    int exponent = 0;
    const T fraction = frexp(packed[(matrix * n + i) * n + i], &exponent);
    // Each pair of rows that is out of order changes the sign.
    bool odd = false;
    if (permutation != nullptr) {
      const int32_t* const rows = permutation + matrix * n;
      const int32_t own = rows[i];
#pragma unroll 8
      for (int j = 0; j < i; ++j) odd ^= rows[j] > own;
    }
    product.Multiply(odd ? -fraction : fraction, exponent);
  }
  product.ShareInWarp<(kTeam < kWarp ? kTeam : kWarp)>();
  if constexpr (kTeam == kWholeBlock) {
    __shared__ Product of_warps[kWarp];
    if (member % kWarp == 0) of_warps[member / kWarp] = product;
    __syncthreads();
    product = of_warps[member % kWarp];
    product.ShareInWarp<kWarp>();
  }
  if (member != 0 || matrix >= count) return;
  // A fraction around 1 keeps the digits of a logarithm near 0.
  const bool low = fabs(product.fraction) < 0.75;
  const double size = fabs(product.fraction) * (low ? 2 : 1);
  out[matrix] = (product.fraction > 0) - (product.fraction < 0);
  out[count + matrix] = power * fma(static_cast<double>(product.exponent - low), M_LN2, log(size));
}

template <typename T>
__global__ void DivideKernel(const T* __restrict__ values, double tolerance, T* x,
                             BatchShape shape) {
  const int64_t index = FirstIndex();
  const int64_t row = index / shape.columns;
  if (row >= shape.count * shape.rows) return;
  const T* const sorted = values + row / shape.rows * shape.rows;
  const double cut = tolerance * fmax(fabs(sorted[0]), fabs(sorted[shape.rows - 1]));
  x[index] = fabs(values[row]) > cut ? x[index] / values[row] : x[index] * 0;
}

}  // namespace

template <typename T>
cudaError_t Diagonals<T>::Logdet(cudaStream_t queue, const T* packed, const int32_t* permutation,
                                 int64_t count, int n, int power, T* out) {
  const auto launch = [&](auto team) {
    constexpr int kTeam = decltype(team)::value;
    constexpr int kBlock = kTeam == kWholeBlock ? kWholeBlock : kThreads;
    return Launch<LogdetKernel<T, kTeam>>({CeilDiv(count * kTeam, kBlock), kBlock}, queue, packed,
                                          permutation, count, n, power, out);
  };
  if (n <= 4) return launch(std::integral_constant<int, 1>());
  if (n <= 16) return launch(std::integral_constant<int, 4>());
  if (n <= 256) return launch(std::integral_constant<int, kWarp>());
  return launch(std::integral_constant<int, kWholeBlock>());
}

template <typename T>
cudaError_t Diagonals<T>::Divide(cudaStream_t queue, const T* values, double tolerance, T* x,
                                 BatchShape shape) {
  const Grid grid = {CeilDiv(shape.count * shape.rows * shape.columns, kThreads), kThreads};
  return Launch<DivideKernel<T>>(grid, queue, values, tolerance, x, shape);
}

template struct Diagonals<float>;
template struct Diagonals<double>;

}  // namespace linalgd::core::kernels
