// The arguments of the kernels of fused.cuh. The host compiles this too.
#pragma once

#include "core/cuda/ops/plans.h"

namespace linalgd::core::kernels {

struct FusedInputs {
  static constexpr int kMaxInputs = 12;
  static constexpr int kMaxConstants = 32;

  struct alignas(16) Constant {
    uint64_t words[2];
  };

  Constant constants[kMaxConstants] = {};
  const std::byte* in[kMaxInputs] = {};
  // Bit i is set if input i repeats one element throughout a pack.
  uint32_t repeats = 0;
};

// As Indexer, for more operands: the inputs in bytes, and behind the last of them the output in
// elements.
struct FusedLoops {
  static constexpr int kMaxAxes = 8;
  // Finding an element can take as long as computing it. So a kernel is compiled for the rank of
  // its loops, and counts in 32 bits, unless they have more axes than this or reach too far.
  static constexpr int kMostFixedAxes = 3;
  static constexpr int kAnyLoops = 0;

  int rank = 1;
  Divisor extents[kMaxAxes];
  int64_t strides[FusedInputs::kMaxInputs + 1][kMaxAxes] = {};
};

struct FusedMapArgs {
  static constexpr int kThreads = 256;
  static constexpr int kMaxExtras = 7;

  FusedInputs inputs;
  FusedLoops loops;
  std::byte* out = nullptr;
  int64_t count = 0;  // Of packs.
  std::byte* extras[kMaxExtras] = {};
};

// The fields from `outputs` on are as in ReducePass.
struct FusedFoldArgs {
  FusedInputs inputs;
  FusedLoops kept;
  FusedLoops reduced;
  std::byte* out = nullptr;
  int64_t outputs = 0;
  int64_t length = 0;
  int lanes = 1;
  int splits = 1;
  bool lanes_adjacent = true;
  Partial* partials = nullptr;
};
static_assert(sizeof(FusedFoldArgs) <= 4096, "the most that every GPU takes");

}  // namespace linalgd::core::kernels
