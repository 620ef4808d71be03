// What an elementwise step or a reduction computes, in a form that can be put into another.
#pragma once

#include <optional>
#include <vector>

#include "core/array/layout.h"
#include "core/array/op_kinds.h"
#include "core/ops/expression.h"

namespace linalgd::core {

// Values and steps are named by their places in the graph's lists.
inline constexpr int kNoValue = -1;

// Elements of an array, which is contiguous.
struct Access {
  int value = kNoValue;
  Layout layout;

  bool operator==(const Access&) const = default;
};

struct Formula {
  // Appends a node that reads `input`, which has the formula's shape, unless there is one already.
  // Returns its place.
  int AddInput(Access input, DType dtype);
  // Whether writing the output could change an element of an input before it is read.
  bool OverwritesAnInput() const;
  // Those of an expression.
  bool IsWithinLimits() const;

  Shape shape;  // Of the expression. Not empty.
  Expression expression;
  std::vector<Access> inputs;  // No two are equal.
  // Has `shape`, or after a reduction its first axes.
  Access output;
  std::optional<ReduceKind> reduction;
};

// Where the elements `read` of a contiguous array lie if that array has the layout `actual`, which
// is not empty. Gives nothing if strides cannot say that.
std::optional<Layout> Relocate(const Layout& read, const Layout& actual);

// `consumer`, with `producer` in the place of each read of its output. That output is all of its
// value in order, and not a reduction's. Gives nothing if strides cannot say what is then read, or
// the result passes the limits of an expression.
std::optional<Formula> Substitute(const Formula& producer, const Formula& consumer);

}  // namespace linalgd::core
