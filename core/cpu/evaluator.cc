#include "core/cpu/evaluator.h"

#include <algorithm>

#include "core/cpu/cpu_primitives.h"

namespace linalgd::core {
namespace {

constexpr int64_t kBlock = 256;
// Of any element, and of what `new` gives.
constexpr int64_t kAlignment = 16;

}  // namespace

Evaluator::Evaluator(const Expression& expression, absl::Span<const View> inputs,
                     const std::vector<Layout>& loops)
    : inputs_(inputs),
      loops_(loops),
      length_(loops[0].shape.back()),
      block_(std::min(kBlock, length_)),
      lines_(inputs.size()) {
  std::vector<int> line_of;  // For each node.
  for (const Expression::Node& node : expression.nodes) {
    const int first = node.operands[0];
    switch (node.kind) {
      case Expression::Node::kInput:
        result_ = first;
        break;
      case Expression::Node::kConstant:
        result_ = AddLine({expression.constants[first].bytes, 0});
        break;
      case Expression::Node::kCast:
        result_ = AddCast(line_of[first], expression.nodes[first].dtype, node.dtype);
        break;
      case Expression::Node::kFunction: {
        Instruction instruction;
        DType taken;
        for (int i = 0; i < node.arity(); ++i) {
          taken = expression.nodes[node.operands[i]].dtype;
          const int line = AddCast(line_of[node.operands[i]], taken, ComputingDType(taken));
          std::fill(instruction.operands.begin() + i, instruction.operands.end(), line);
        }
        instruction.function = FunctionLoopFor(node.function, taken);
        const DType computed = ComputedDType(node.function, node.dtype);
        result_ = AddCast(AddInstruction(instruction, computed), computed, node.dtype);
      }
    }
    line_of.push_back(result_);
  }
  for (const int node : expression.extras) extras_.push_back(line_of[node]);
  buffers_ = std::make_unique_for_overwrite<std::byte[]>(buffer_bytes_);
}

int Evaluator::AddLine(Line<const std::byte> line) {
  lines_.push_back(line);
  return static_cast<int>(lines_.size()) - 1;
}

int Evaluator::AddInstruction(Instruction instruction, DType dtype) {
  instruction.result = AddLine();
  instruction.buffer = buffer_bytes_;
  buffer_bytes_ += (block_ * dtype.size() + kAlignment - 1) / kAlignment * kAlignment;
  instructions_.push_back(instruction);
  return instruction.result;
}

int Evaluator::AddCast(int line, DType from, DType to) {
  if (from == to) return line;
  return AddInstruction({.cast = CastLoopFor(from, to), .operands = {line, line, line}}, to);
}

void Evaluator::RunBlock(const Positions& at, int64_t first, int64_t count) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const int64_t step = loops_[i].strides.back();
    lines_[i] = {inputs_[i].base + (at[i] + first * step) * inputs_[i].dtype.size(), step};
  }
  for (const Instruction& instruction : instructions_) {
    const auto [a, b, c] = instruction.operands;
    const Line<const std::byte> in[3] = {lines_[a], lines_[b], lines_[c]};
    // What is the same throughout the block is computed once.
    const bool uniform = in[0].step == 0 && in[1].step == 0 && in[2].step == 0;
    Line<std::byte> to = {buffers_.get() + instruction.buffer, uniform ? 0 : 1};
    if (const MutableView* const out = instruction.out) {
      const int64_t step = loops_.back().strides.back();
      to = {out->base + (at[inputs_.size()] + first * step) * out->dtype.size(), step};
    }
    if (instruction.function != nullptr) {
      instruction.function(in, to, to.step == 0 ? 1 : count);
    } else {
      instruction.cast(in[0], to, to.step == 0 ? 1 : count);
    }
    lines_[instruction.result] = {to.first, to.step};
  }
}

void Evaluator::Write(const Positions& start, const MutableView& out,
                      absl::Span<const MutableView> extras) {
  const auto send = [&](int line, const MutableView& to) {
    std::ranges::find(instructions_, line, &Instruction::result)->out = &to;
  };
  send(result_, out);
  for (size_t i = 0; i < extras.size(); ++i) send(extras_[i], extras[i]);
  Visit(start, [](Line<const std::byte> /*results*/, int64_t /*count*/) {});
}

void Evaluator::Visit(const Positions& start, BlockVisitor visit) {
  ForEachIndex(loops_, loops_[0].rank() - 1, start, [&](const Positions& at) {
    for (int64_t first = 0; first < length_; first += block_) {
      const int64_t count = std::min(block_, length_ - first);
      RunBlock(at, first, count);
      visit(lines_[result_], count);
    }
  });
}

void Evaluator::ForEachIndex(const std::vector<Layout>& layouts, int rank, Positions start,
                             absl::FunctionRef<void(const Positions&)> visit) {
  const Shape& shape = layouts[0].shape;
  int64_t index[kMaxRank] = {};
  for (int axis = 0; axis >= 0;) {
    visit(start);
    for (axis = rank - 1; axis >= 0; --axis) {
      const bool wraps = ++index[axis] == shape[axis];
      const int64_t steps = wraps ? 1 - shape[axis] : 1;
      for (size_t i = 0; i < layouts.size(); ++i) start[i] += steps * layouts[i].strides[axis];
      if (!wraps) break;
      index[axis] = 0;
    }
  }
}

absl::Status CpuElementwise::Evaluate(const Expression& expression, absl::Span<const View> inputs,
                                      const MutableView& out,
                                      absl::Span<const MutableView> extras) {
  std::vector<Layout> loops;
  for (const View& input : inputs) loops.push_back(input.layout);
  loops.push_back(out.layout);
  SortAxes(loops, inputs.size());
  MergeAxes(loops);
  Evaluator::Positions start = {};
  for (size_t i = 0; i < loops.size(); ++i) start[i] = loops[i].offset;
  Evaluator(expression, inputs, loops).Write(start, out, extras);
  return absl::OkStatus();
}

}  // namespace linalgd::core
