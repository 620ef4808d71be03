#include "core/program/formula.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/program/overlap.h"

namespace linalgd::core {
namespace {

using Node = Expression::Node;

// So that layouts of the same elements in the same order are equal.
Layout Normalized(Layout layout) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] == 1) layout.strides[axis] = 0;
  }
  return layout;
}

// The index of element `position` of a contiguous array.
Shape IndexOf(int64_t position, const Shape& shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  index[0] = position;
  return index;
}

int64_t Dot(const Shape& index, const Shape& strides) {
  int64_t sum = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) sum += index[axis] * strides[axis];
  return sum;
}

// `read` picks elements of a contiguous array that was computed from `sources`, which have its
// shape. Gives the elements of each source that went into those. That works if each step of `read`
// is a fixed step in the array's index, which never carries from one axis into another.
std::optional<std::vector<Layout>> Compose(std::vector<Layout> sources, const Layout& read) {
  if (sources.empty()) return sources;
  MergeAxes(sources);
  const Shape& shape = sources[0].shape;
  const Shape start = IndexOf(read.offset, shape);
  Shape lowest = start;
  Shape highest = start;
  std::vector<Layout> composed(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    composed[i].offset = sources[i].offset + Dot(start, sources[i].strides);
    composed[i].shape = read.shape;
  }
  for (int axis = 0; axis < read.rank(); ++axis) {
    const int64_t sign = read.strides[axis] < 0 ? -1 : 1;
    const Shape step = IndexOf(std::abs(read.strides[axis]), shape);
    for (size_t i = 0; i < shape.size(); ++i) {
      (sign < 0 ? lowest : highest)[i] += sign * step[i] * (read.shape[axis] - 1);
      if (lowest[i] < 0 || highest[i] >= shape[i]) return std::nullopt;
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      composed[i].strides.push_back(sign * Dot(step, sources[i].strides));
    }
  }
  return composed;
}

// Appends the nodes of `from` to `to`, with `input(place)` for each input. Returns the place of
// the result.
template <typename Input>
int Append(const Expression& from, Expression& to, const Input& input) {
  std::vector<int> places;
  places.reserve(from.nodes.size());
  for (Node node : from.nodes) {
    if (node.kind == Node::kInput) {
      places.push_back(input(node.operands[0], node.dtype));
    } else if (node.kind == Node::kConstant) {
      places.push_back(to.AddConstant(node.dtype, from.constants[node.operands[0]].bytes));
    } else {
      for (int i = 0; i < node.arity(); ++i) node.operands[i] = places[node.operands[i]];
      places.push_back(to.Add(node));
    }
  }
  return places.back();
}

}  // namespace

int Formula::AddInput(Access input, DType dtype) {
  input.layout = Normalized(std::move(input.layout));
  const auto place = static_cast<int>(std::ranges::find(inputs, input) - inputs.begin());
  if (place == std::ssize(inputs)) {
    inputs.push_back(std::move(input));
    return expression.Add({Node::kInput, dtype, {place}});
  }
  const auto reads_it = [&](const Node& node) {
    return node.kind == Node::kInput && node.operands[0] == place;
  };
  return static_cast<int>(std::ranges::find_if(expression.nodes, reads_it) -
                          expression.nodes.begin());
}

bool Formula::OverwritesAnInput() const {
  return std::ranges::any_of(inputs, [&](const Access& input) {
    return input.value == output.value && input.layout != Normalized(output.layout) &&
           MayOverlap(input.layout, output.layout);
  });
}

bool Formula::IsWithinLimits() const {
  return expression.nodes.size() <= Expression::kMaxNodes &&
         inputs.size() <= Expression::kMaxInputs &&
         expression.constants.size() <= Expression::kMaxConstants;
}

std::optional<Layout> Relocate(const Layout& read, const Layout& actual) {
  if (read.count() == 0) return Layout::Contiguous(read.shape);
  std::optional<std::vector<Layout>> composed = Compose({actual}, read);
  if (!composed) return std::nullopt;
  Layout& layout = composed->front();
  for (int axis = 0; axis < read.rank(); ++axis) {
    if (read.shape[axis] == 1) layout.strides[axis] = read.strides[axis];
  }
  return std::move(layout);
}

std::optional<Formula> Substitute(const Formula& producer, const Formula& consumer) {
  std::vector<Layout> sources;
  sources.reserve(producer.inputs.size());
  for (const Access& input : producer.inputs) sources.push_back(input.layout);

  Formula result = {
      .shape = consumer.shape, .output = consumer.output, .reduction = consumer.reduction};
  bool composes = true;
  Append(consumer.expression, result.expression, [&](int place, DType dtype) {
    const Access& read = consumer.inputs[place];
    if (read.value != producer.output.value) return result.AddInput(read, dtype);
    const std::optional<std::vector<Layout>> layouts = Compose(sources, read.layout);
    if (!layouts) {
      composes = false;
      return 0;
    }
    return Append(producer.expression, result.expression, [&](int source, DType source_dtype) {
      return result.AddInput({producer.inputs[source].value, (*layouts)[source]}, source_dtype);
    });
  });
  if (!composes || !result.IsWithinLimits()) return std::nullopt;
  return result;
}

}  // namespace linalgd::core
