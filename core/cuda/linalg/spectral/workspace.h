// How many matrices the vendor's eigh and SVD get at once. Up to order 128 the whole workspace is
// at most the input's size or 64 MiB, as that of our batched kernels is.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/cuda/linalg/spectral/piece.h"
#include "core/cuda/vendor/solver_call.h"

namespace linalgd::core {

// Such matrices come to the vendor if they are complex, or the GPU has too little shared memory.
inline bool IsSmall(const Factors& f) { return f.rows <= 128; }

// A piece's copies may take this much, and so may the vendor. The last third is for rounding and
// for what the whole batch needs.
inline int64_t ThirdOfWorkspace(const Factors& f) {
  return std::max<int64_t>(ByteCount(f.dtype, {f.count, f.rows, f.rows}), 64 << 20) / 3;
}

inline int64_t LargestPiece(const Factors& f) {
  const int64_t n = f.rows;
  // The batched eigh's workspace is many times its input, but each call can take 7 ms more.
  if (!IsSmall(f)) return (1 << 26) / (n * n);
  // The batched routines put a batch on a grid axis that ends at 65,535.
  constexpr int64_t kMostPerCall = 1 << 15;
  // Of length n, which Probe and the sort of the values hold for each matrix.
  constexpr int64_t kVectors = 24;
  const int64_t squares = f.method == Method::kSvd && f.values_only ? 3 : 1;
  return std::min(kMostPerCall,
                  ThirdOfWorkspace(f) / ((squares * n + kVectors) * n * f.dtype.size()));
}

// As CallSolver, for a routine that takes a batch: `query` and `routine` get a part of `p` as their
// last argument. Small matrices go in as many parts as the vendor's workspace makes necessary.
template <typename T>
absl::Status CallInParts(const Piece<T>& p, const char* name, const auto& query,
                         const auto& routine) {
  const size_t room = IsSmall(p.f) ? ThirdOfWorkspace(p.f) : SIZE_MAX;
  int64_t most = p.count;
  return CallSolver(
      p.stream, name, 1,
      [&](cusolverDnHandle_t solver, SolverWork& w) {
        cusolverStatus_t status = query(solver, w, p);
        while (status == CUSOLVER_STATUS_SUCCESS && w.device_bytes > room && most > 1) {
          most = kernels::CeilDiv(most, 2);
          status = query(solver, w, p.Part(0, most));
        }
        return status;
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, int64_t /*index*/) {
        cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;
        for (int64_t i = 0; i < p.count && status == CUSOLVER_STATUS_SUCCESS; i += most) {
          status = routine(solver, w, p.Part(i, std::min(most, p.count - i)));
        }
        return status;
      });
}

}  // namespace linalgd::core
