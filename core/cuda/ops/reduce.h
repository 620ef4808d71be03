#pragma once

#include <cstddef>

#include "core/array/op_kinds.h"
#include "core/cuda/ops/elementwise.h"
#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

// What is known of a part of a reduction.
struct Partial {
  double words[3];
};

// Who reads what. Each output is shared by `splits` blocks, and within each by `lanes` threads.
struct ReducePass {
  static constexpr int kThreads = 256;

  const std::byte* in = nullptr;
  Indexer kept;  // Gives bytes into `in`, and the index of the output from `first_output`.
  int64_t first_output = 0;
  Indexer reduced;  // Gives bytes into `in`.
  int64_t outputs = 0;
  int64_t length = 0;
  int lanes = 1;  // A power of two.
  int splits = 1;
  // Whether neighbouring threads share an output, and do not own neighbouring ones.
  bool lanes_adjacent = true;
  // Whether the elements of each output are contiguous, and at least a pack's worth.
  bool packed = false;
  bool early = false;           // As in Grid.
  Partial* partials = nullptr;  // [outputs, splits], written instead of the result if splits > 1.
};

struct ReduceTarget {
  ReduceKind kind = ReduceKind::kSum;
  std::byte* out = nullptr;
  NumberFormat format;
  double divisor = 1;  // Of a sum.
};

// T is one of the four floats, or Partial.
template <typename T>
cudaError_t LaunchReduce(cudaStream_t queue, const ReducePass& pass, const ReduceTarget& target);

}  // namespace linalgd::core::kernels
