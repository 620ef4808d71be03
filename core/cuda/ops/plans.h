// How the host lays a kernel over its operands. NVRTC compiles this too.
#pragma once

#include "core/cuda/runtime/indexer.h"
#include "core/cuda/runtime/wait_limit.h"

namespace linalgd::core::kernels {

struct ElementwisePlan {
  static constexpr int kPackBytes = 16;

  std::byte* out = nullptr;
  const std::byte* in[3] = {};
  Indexer indexer;  // In bytes, for `out` and then the inputs.
  int64_t count = 0;
  // Whether each index stands for an aligned pack of elements.
  bool packed = false;
  // Whether an input repeats one element throughout a pack.
  bool repeats[3] = {};
  bool early = false;  // As in Grid.
};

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

struct FoldArgs {
  ReducePass pass;
  std::byte* out;
};

// What a tile of a scan tells the later ones: a piece of a value, and in the same 16 bytes what
// that is.
struct alignas(16) TileWord {
  enum State : uint64_t { kNothing, kOwnTotal, kRunningTotal };

  uint64_t state;
  uint64_t bits;
};

// For the kernels whose blocks each take a tile and wait for the totals of earlier ones.
struct Tiles {
  static constexpr int kThreads = 256;
  static constexpr int kMostWords = 2;

  unsigned* tickets;  // Zero at first.
  TileWord* words;    // For each tile; zero at first.
  WaitLimit limit;
};

// Contiguous [outer, length, inner].
struct ScanArgs {
  const std::byte* in;
  std::byte* out;
  int64_t outer;
  int64_t length;
  int64_t inner;
  Tiles tiles;
};

struct CompressArgs {
  static constexpr int kRounds = 32;  // A bit of a word for each.

  const uint8_t* mask;
  const std::byte* in;  // Null for the places.
  std::byte* out;
  int64_t length;
  int64_t room;  // In `out`.
  int64_t* found;
  Tiles tiles;
};

}  // namespace linalgd::core::kernels
