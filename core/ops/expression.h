// Elementwise steps put together, so that one pass over memory does them all.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/array/op_kinds.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// A function of one element of each input. Every node rounds to its dtype, so the result has the
// bits of the steps run one by one. No dtype is opaque.
struct Expression {
  // A kernel's argument has room for this much, and its compile stays short.
  static constexpr size_t kMaxNodes = 96;
  static constexpr size_t kMaxInputs = 12;
  static constexpr size_t kMaxConstants = 32;
  static constexpr size_t kMaxExtras = 7;

  struct Node {
    enum Kind { kInput, kConstant, kCast, kFunction };

    // How many of `operands` are nodes.
    int arity() const { return kind == kFunction ? RowOf(function).arity : kind == kCast ? 1 : 0; }
    bool operator==(const Node&) const = default;

    Kind kind;
    DType dtype;
    // Earlier nodes, which for a function have the dtypes that it takes. For an input or a
    // constant, the first is its place among those.
    std::array<int, 3> operands = {};
    MapKind function = MapKind::kAdd;
  };
  // The bytes of one element, and zeros behind them.
  struct Constant {
    bool operator==(const Constant&) const = default;

    alignas(16) std::byte bytes[16] = {};
  };

  // Each appends a node and returns its place. A cast to the operand's own dtype appends none.
  int Add(const Node& node);
  int AddConstant(DType dtype, absl::Span<const std::byte> element);
  template <typename T>
  int AddNumber(T number) {
    return AddConstant(DType::Of<T>(), {reinterpret_cast<const std::byte*>(&number), sizeof(T)});
  }
  int AddCast(int operand, DType dtype);

  DType dtype() const { return nodes.back().dtype; }
  // All but the values of the constants. Expressions of one form share their kernels.
  std::string Form() const;

  std::vector<Node> nodes;  // The last gives the result.
  std::vector<Constant> constants;
  // Other casts and functions that give results too, each once. Only if the last node is one.
  std::vector<int> extras;
};

// The inputs have the shape of `out`, which is not empty. Each is exactly `out` or shares no
// element with it. `extras` are for the expression's. They have the layout of `out`, and share no
// element with anything else.
absl::Status Evaluate(Stream& stream, const Expression& expression, absl::Span<const View> inputs,
                      const MutableView& out, absl::Span<const MutableView> extras = {});

// The reduction of an expression that is not complex, over the last axes of `shape`.
struct ExpressionReduction {
  ReduceKind kind;
  const Expression& expression;
  absl::Span<const View> inputs;
  Shape shape;      // Of the inputs. Not empty.
  MutableView out;  // Contiguous, with the first axes of `shape`.
};

// The loops of a reduction. Each list has a layout for each input and then one for the output, and
// their offsets do not count.
struct ReductionLoops {
  explicit ReductionLoops(const ExpressionReduction& reduction);

  std::vector<Layout> kept;
  // In row-major order if the reduction gives a place.
  std::vector<Layout> reduced;
  // The largest input, in whose order of memory the loops otherwise run.
  size_t leader = 0;
};

// Takes layouts of one shape that is not empty, and gives them the fewest axes, but at least one,
// that visit the same elements in the same order.
void MergeAxes(std::vector<Layout>& layouts);
// Puts the axes of all in the order in which `layouts[leader]` lies in memory.
void SortAxes(std::vector<Layout>& layouts, size_t leader);
// Leaves out the repeats of a broadcast.
int64_t DistinctElements(const Layout& layout);

}  // namespace linalgd::core
