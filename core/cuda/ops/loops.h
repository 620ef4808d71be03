// Loops over views as the host plans them for a kernel.
#pragma once

#include <array>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "core/cuda/ops/elementwise.h"
#include "core/cuda/runtime/indexer.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// The loops of PlanLoops, but innermost first and in bytes.
struct Loops {
  using PerOperand = std::array<int64_t, kernels::Indexer::kMaxOperands>;
  struct Axis {
    int64_t extent = 1;
    PerOperand strides = {};
  };

  // An operand's `layout` counts in elements of `size` bytes.
  struct Operand {
    const Layout* layout;
    int64_t size;
  };
  static Loops Over(absl::Span<const Operand> operands);

  // Makes the innermost loop visit the words of `word` bytes within each element of `size` bytes.
  void SplitElements(int64_t size, int64_t word, int operands);

  int64_t count() const;
  // The largest power of two, up to 16, that divides where each run of an operand's innermost loop
  // starts.
  int64_t RunAlignment(int operand) const;
  kernels::Indexer ToIndexer() const;

  PerOperand offsets = {};
  absl::InlinedVector<Axis, kernels::Indexer::kMaxAxes> axes;
};

// The largest power of two that divides `bytes`, up to `limit`, which is one.
constexpr int64_t PowerOfTwoIn(int64_t bytes, int64_t limit) {
  return (bytes | limit) & -(bytes | limit);
}

// For an integer or a float.
kernels::NumberFormat FormatOf(DType dtype);

}  // namespace linalgd::core
