#pragma once

#include <cstddef>

#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

// A Fault in device memory, which starts as zeros.
struct FaultWords {
  // The first element outside the range has to win with both its place and its value, which no one
  // atomic holds. So each of `first` has a piece of the value below the distance from the end, and
  // takes the maximum by itself.
  static constexpr int kPieces = 3;
  static constexpr int kPieceBits = 22;
  static constexpr unsigned long long kPieceMask = (1ULL << kPieceBits) - 1;
  // The distance is from here.
  static constexpr int64_t kEnd = int64_t{1} << 41;

  int64_t check;
  unsigned long long count;
  unsigned long long first[kPieces];
};

// As ReplayPrimitives::Check.
struct CheckPlan {
  const std::byte* integers = nullptr;
  bool wide = false;
  Indexer indexer;  // For the place in row-major order, and then for the bytes into `integers`.
  int64_t count = 0;
  int64_t id = 0;
  int64_t lowest = 0;
  int64_t highest = 0;
  FaultWords* fault = nullptr;
};

cudaError_t LaunchCheck(cudaStream_t queue, const CheckPlan& plan);

// An upload whose bytes travel as a kernel's argument, of which a graph keeps a copy.
inline constexpr size_t kMostStoredBytes = 2048;
cudaError_t LaunchStore(cudaStream_t queue, const std::byte* on_host, size_t size, std::byte* out);

}  // namespace linalgd::core::kernels
