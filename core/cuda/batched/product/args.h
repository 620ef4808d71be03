// What the host and the kernels for products agree on. Includes no system header.
#pragma once

namespace linalgd::core::batched {

// Strides are in elements, from one matrix to the next.
struct ProductArgs {
  const void* a;
  const void* b;
  void* c;
  long long a_stride;
  long long b_stride;
  long long count;
  long long depth;
};

// Where matrices that are dense in global memory lie in shared memory. Sizes are in elements.
//
// A matrix, and with `pads_lines` a line, that is a whole number of packs takes an odd number of
// them. So lanes that read different ones use different banks, and no pack is split.
struct StageLayout {
  constexpr int OddPacks(int n) const { return n % pack != 0 ? n : (n / pack | 1) * pack; }
  constexpr int pitch() const { return pads_lines ? OddPacks(length) : length; }
  constexpr int stride() const { return OddPacks(lines * pitch()); }
  constexpr int elements() const { return matrices * lines * length; }
  constexpr int room() const { return (matrices * stride() + pack - 1) / pack * pack; }

  // Of the element that has this index in global memory.
  constexpr unsigned Place(unsigned index) const {
    return index + index / length * (pitch() - length) +
           index / (lines * length) * (stride() - lines * pitch());
  }

  int pack;  // The elements in 16 bytes.
  int matrices;
  int lines;
  int length;
  bool pads_lines;
};

// How the threads of a team share the rows, or the columns, of a result: thread t has t,
// t + threads, and so on.
struct Split {
  static constexpr int kMostEach = 8;

  constexpr int each() const { return (extent + threads - 1) / threads; }

  int extent;
  int threads;
};

// One operand of a batch of small products.
struct SmallOperand {
  Split split;
  bool along_depth;  // Whether the terms of a sum are neighbours in memory.
  bool broadcast;
};

struct SmallProductPlan {
  constexpr int team() const { return a.split.threads * b.split.threads; }
  constexpr int threads() const { return (matrices * team() + 31) / 32 * 32; }

  constexpr StageLayout StageOf(SmallOperand x) const {
    const int count = x.broadcast ? 1 : matrices;
    if (x.along_depth) return {pack, count, x.split.extent, depth, x.split.threads > 1};
    return {pack, count, depth, x.split.extent, false};
  }
  constexpr StageLayout result() const {
    return {pack, matrices, a.split.extent, b.split.extent, a.split.threads > 1};
  }
  // The result takes the place of the operands.
  constexpr int shared_elements() const {
    const int operands = StageOf(a).room() + StageOf(b).room();
    return operands > result().room() ? operands : result().room();
  }

  int pack;
  int depth;
  int matrices;  // Of a block.
  SmallOperand a;
  SmallOperand b;
};

struct TallProductPlan {
  static constexpr int kThreads = 128;
  static constexpr int kResidentBlocks = 4;
  // Two stages, and afterwards the sums of all teams, which are at most 256 bytes a thread.
  static constexpr int kSharedBytes = 40 << 10;

  // The rows of the tall matrices in one stage: a multiple of 16.
  constexpr int height() const {
    const int row = RowsOf(a, 1).pitch() + (same ? 0 : RowsOf(b, 1).pitch());
    // Each operand may get one more pack.
    return (kSharedBytes / 2 / 16 - 2) * pack / row / 16 * 16;
  }
  constexpr StageLayout RowsOf(Split x, int rows) const { return {pack, 1, rows, x.extent, true}; }

  int pack;
  Split a;
  Split b;
  bool same;  // Whether the product is X^T X.
};

}  // namespace linalgd::core::batched
