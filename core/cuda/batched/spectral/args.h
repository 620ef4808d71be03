// What the host and the kernels for eigh and SVD agree on. Includes no system header.
#pragma once

namespace linalgd::core::batched {

// `a` is contiguous [count, n, n]. A row of `u` or `v` is a vector, and eigh has `v` alone.
struct SpectralArgs {
  const void* a;
  void* values;
  void* u;
  void* v;
  int* info;
  long long count;
  // For the staged kernels only.
  void* work;
  int capacity;  // Of each list of rotations, in pairs.
  bool last_round;
};

// The sizes of one problem, in elements.
struct SpectralForm {
  int n;
  bool svd;
  bool vectors;

  // The sets of vectors.
  constexpr int bases() const { return !vectors ? 0 : svd ? 2 : 1; }
  // Odd, so that neither a row nor a column of shared memory has a bank twice.
  constexpr int pitch() const { return n | 1; }

  // The fused kernel keeps a `group` of threads' matrices an odd multiple of `group` apart.
  constexpr int MatrixPitch(int group) const {
    const int rows = bases() == 2 ? 2 * n + 1 : n;
    return ((rows * pitch() + group - 1) / group | 1) * group;
  }
  constexpr int FusedElements(int group, int matrices) const {
    return (MatrixPitch(group) * matrices + 1) / 2 * 2 + (svd ? 6 : 4) * n * (matrices | 1);
  }

  // Likewise for Jacobi's, which has one more line for each.
  constexpr int JacobiPitch(int group) const {
    return ((n * pitch() + n + group) / group | 1) * group;
  }
  // Of a strip of a vector in the merges, with one more element for each of a `group` of threads.
  constexpr int MergePitch(int group) const { return (vectors ? 32 : 0) + group; }

  constexpr int ReduceElements() const { return (n + 1) * pitch() + 3 * n; }
  // Of the staged kernels' workspace for one matrix: a header, the band, and the lists.
  constexpr long long WorkElements(int capacity) const {
    return 2 + 2 * n + 2LL * bases() * capacity;
  }
  // The rotations after which an iteration has failed, as in LAPACK. About n^2 are usual.
  constexpr int MostRotations() const { return 6 * n * n + 64; }
};

}  // namespace linalgd::core::batched
