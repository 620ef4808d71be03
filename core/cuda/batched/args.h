// What the host and the batched kernels agree on. Like the kernels, it includes no system header,
// since NVRTC compiles it on machines that have none.
#pragma once

namespace linalgd::core::batched {

inline constexpr int kWarpSize = 32;

// Strides are in elements. The outputs are those of Factors.
struct FactorArgs {
  const void* a;
  long long batch_stride;
  long long row_stride;
  long long column_stride;
  void* packed;
  int* permutation;
  void* tau;
  int* info;
  long long count;
  int rows;
  int columns;
  double tolerance;
};

enum class System { kLu, kLuTransposed, kCholesky };

// `b` is contiguous [count, equations, rhs], and `x` [count, n, rhs].
struct SolveArgs {
  const void* packed;
  const int* permutation;
  const void* tau;
  const void* b;
  void* x;
  long long count;
  long long rhs;
  int equations;
  int n;
};

// The triangles whose product has the condition that is asked for.
enum class Product { kLu, kCholesky, kUpper };

// The triangles lie in the first n rows of each matrix of `packed`. Strides are in elements.
struct RcondArgs {
  const void* packed;
  long long batch_stride;
  long long row_stride;
  long long column_stride;
  const int* info;
  void* out;
  long long count;
  int n;
};

// The shared memory of one matrix of order `n`, a multiple of 4, and of its `group` of threads. It
// is in packs of 16 bytes, and an odd number of them.
constexpr int RcondPacks(int element_size, int n, int group) {
  return (n * (n * element_size / 16 + 1) + (n * group * element_size + 15) / 16) | 1;
}

// The dynamic shared memory that each warp of a tiled kernel needs.
constexpr int TileBytes(int element_size) { return kWarpSize * (kWarpSize * element_size + 16); }

// What a matrix whose order `n` is a multiple of 8 needs in the kernels of these names.
constexpr int SharedLuBytes(int element_size, int n) { return n * (n * element_size + 16) + 80; }
constexpr int SharedCholeskyBytes(int element_size, int n) {
  return (n / 8 + n * n / 256) * 64 * element_size;
}

}  // namespace linalgd::core::batched
