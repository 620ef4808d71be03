#include "core/ops/expression.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

// The axes of `layout` from `first` up to `end`.
Layout SomeAxes(const Layout& layout, int first, int end) {
  return {0,
          {layout.shape.begin() + first, layout.shape.begin() + end},
          {layout.strides.begin() + first, layout.strides.begin() + end}};
}

}  // namespace

int Expression::Add(const Node& node) {
  nodes.push_back(node);
  return static_cast<int>(nodes.size()) - 1;
}

int Expression::AddConstant(DType dtype, absl::Span<const std::byte> element) {
  std::ranges::copy(element, constants.emplace_back().bytes);
  return Add({Node::kConstant, dtype, {static_cast<int>(constants.size()) - 1}});
}

int Expression::AddCast(int operand, DType dtype) {
  return nodes[operand].dtype == dtype ? operand : Add({Node::kCast, dtype, {operand}});
}

std::string Expression::Form() const {
  std::string form;
  for (const Node& node : nodes) {
    for (const int number :
         {int{node.kind}, int{node.dtype.kind()}, static_cast<int>(node.function), node.operands[0],
          node.operands[1], node.operands[2]}) {
      form.push_back(static_cast<char>(number));
    }
  }
  for (const int node : extras) form.append({'+', static_cast<char>(node)});
  return form;
}

absl::Status Evaluate(Stream& stream, const Expression& expression, absl::Span<const View> inputs,
                      const MutableView& out, absl::Span<const MutableView> extras) {
  const Expression::Node& last = expression.nodes.back();
  switch (last.kind) {
    case Expression::Node::kInput: {
      const View& source = inputs[last.operands[0]];
      if (source.data() == out.data()) return absl::OkStatus();
      return stream.elementwise().Copy(source, out);
    }
    case Expression::Node::kConstant:
      return stream.elementwise().Fill(out, expression.constants[last.operands[0]].bytes);
    case Expression::Node::kCast:
    case Expression::Node::kFunction:
      break;
  }
  return stream.elementwise().Evaluate(expression, inputs, out, extras);
}

ReductionLoops::ReductionLoops(const ExpressionReduction& reduction) {
  const int kept_rank = reduction.out.layout.rank();
  const auto rank = static_cast<int>(reduction.shape.size());
  const absl::Span<const View> inputs = reduction.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    kept.push_back(SomeAxes(inputs[i].layout, 0, kept_rank));
    reduced.push_back(SomeAxes(inputs[i].layout, kept_rank, rank));
    if (DistinctElements(inputs[i].layout) > DistinctElements(inputs[leader].layout)) leader = i;
  }
  kept.push_back(reduction.out.layout);
  reduced.push_back(SomeAxes({0, reduction.shape, Shape(rank, 0)}, kept_rank, rank));
  SortAxes(kept, leader);
  MergeAxes(kept);
  if (RowOf(reduction.kind).rule.gives != TypeRule::kIndex) SortAxes(reduced, leader);
  MergeAxes(reduced);
}

void MergeAxes(std::vector<Layout>& layouts) {
  const Shape shape = layouts[0].shape;
  int rank = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool merges = rank > 0 && std::ranges::all_of(layouts, [&](const Layout& layout) {
                          return layout.strides[rank - 1] == layout.strides[axis] * shape[axis];
                        });
    if (!merges) ++rank;
    for (Layout& layout : layouts) {
      layout.shape[rank - 1] = shape[axis] * (merges ? layout.shape[rank - 1] : 1);
      layout.strides[rank - 1] = layout.strides[axis];
    }
  }
  for (Layout& layout : layouts) {
    layout.shape.resize(rank);
    layout.strides.resize(rank);
    if (rank == 0) layout = {layout.offset, {1}, {0}};
  }
}

void SortAxes(std::vector<Layout>& layouts, size_t leader) {
  const Shape strides = layouts[leader].strides;
  Shape order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int64_t axis) { return std::pair(-std::abs(strides[axis]), axis); });
  for (Layout& layout : layouts) layout = layout.Permuted(order);
}

int64_t DistinctElements(const Layout& layout) {
  int64_t count = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis] != 0) count *= layout.shape[axis];
  }
  return count;
}

}  // namespace linalgd::core
