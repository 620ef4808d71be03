#include "server/ops/program/formulas.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include "core/ops/computing_type.h"
#include "proto/convert.h"

namespace linalgd::server {
namespace {

using Node = core::Expression::Node;

// A larger inline operand is uploaded by its op.
bool CanBeOperand(const Input& input) {
  const ArrayType type = input.type();
  return !type.dtype.is_opaque() && (!input.is_inline() || ElementCount(type.shape) == 1);
}

// The elements that an op writes, and their dtype.
core::MutableView Written(const Output& output) {
  const auto* const target = std::get_if<TargetView>(&output.target);
  if (target != nullptr) return target->view;
  return {nullptr, output.type.dtype, Layout::Contiguous(output.type.shape)};
}

bool CanBeOutput(const core::MutableView& view) {
  return !view.dtype.is_opaque() && view.layout.count() > 0;
}

// Builds the formula of an elementwise step.
class Builder {
 public:
  Builder(core::Step& step, const Layout& written)
      : step_(step), formula_{.shape = written.shape, .output = {step.target, written}} {}

  core::Expression& expression() { return formula_.expression; }

  int AddOperand(const Input& input) {
    if (const auto* const array = std::get_if<InlineArray>(&input.source)) {
      has_inline_ = true;
      return expression().AddConstant(array->type.dtype, array->bytes());
    }
    const auto& view = std::get<core::View>(input.source);
    return formula_.AddInput({step_.reads[reads_++], *view.layout.BroadcastTo(formula_.shape)},
                             view.dtype);
  }

  void Finish() {
    // The op copies such an input first.
    if (formula_.OverwritesAnInput()) return;
    // Even alone, the formula spares an upload, or the copy that the op makes of an input that lies
    // between the elements of its output. Fusing counts on a step with a formula making no copy.
    step_.fused = has_inline_ || std::ranges::any_of(formula_.inputs, [&](const auto& input) {
                    return input.value == step_.target &&
                           input.layout.offset != formula_.output.layout.offset;
                  });
    step_.formula = std::move(formula_);
  }

 private:
  core::Step& step_;
  core::Formula formula_;
  size_t reads_ = 0;
  bool has_inline_ = false;
};

void AddFill(const core::MutableView& x, const Scalar& value, core::Step& step) {
  if (!CanBeOutput(x)) return;
  Builder builder(step, x.layout);
  builder.expression().AddConstant(x.dtype, wire::AsBytes(*value.Encode(x.dtype)));
  builder.Finish();
}

}  // namespace

void AddFormula(const BoundCreateBuffer& op, core::Step& step) {
  AddFill(Written(op.output), 0, step);
}

void AddFormula(const BoundFill& op, core::Step& step) { AddFill(op.x.view, op.value, step); }

void AddFormula(const BoundScal& op, core::Step& step) {
  if (!CanBeOutput(op.x)) return;
  Builder builder(step, op.x.layout);
  core::Expression& expression = builder.expression();
  const int x = builder.AddOperand({core::View(op.x)});
  // Scal by 1 leaves the bits of a NaN alone.
  if (op.alpha != 1) {
    const DType wide = core::ComputingDType(op.x.dtype);
    const int alpha = wide == DType::kF64 ? expression.AddNumber(op.alpha)
                                          : expression.AddNumber(static_cast<float>(op.alpha));
    const int product = expression.Add(
        {Node::kFunction, wide, {alpha, expression.AddCast(x, wide)}, MapKind::kMultiply});
    expression.AddCast(product, op.x.dtype);
  }
  builder.Finish();
}

void AddFormula(const BoundCopy& op, core::Step& step) {
  const core::MutableView written = Written(op.output);
  if (!CanBeOutput(written) || !CanBeOperand(op.source)) return;
  Builder builder(step, written.layout);
  builder.expression().AddCast(builder.AddOperand(op.source), written.dtype);
  builder.Finish();
}

void AddFormula(const BoundMap& op, core::Step& step) {
  const core::MutableView written = Written(op.output);
  if (!CanBeOutput(written) || !std::ranges::all_of(op.operands, CanBeOperand)) return;
  Builder builder(step, written.layout);
  Node node = {.kind = Node::kFunction, .dtype = written.dtype, .function = op.kind};
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const bool is_condition = i == 0 && RowOf(op.kind).rule.gives == TypeRule::kChosen;
    const int operand = builder.AddOperand(op.operands[i]);
    node.operands[i] =
        op.cast && !is_condition ? builder.expression().AddCast(operand, *op.cast) : operand;
  }
  builder.expression().Add(node);
  builder.Finish();
}

void AddFormula(const BoundReduce& op, core::Step& step) {
  const auto* const x = std::get_if<core::View>(&op.x.source);
  if (x == nullptr || x->dtype.is_complex() || x->layout.count() == 0 ||
      !std::holds_alternative<NewHandle>(op.output.target)) {
    return;
  }
  const Layout read = x->layout.Permuted(*ReductionOrder(x->shape(), op.axes));
  core::Formula& formula = step.formula.emplace();
  formula.shape = read.shape;
  formula.AddInput({step.reads[0], read}, x->dtype);
  formula.output = {step.target, Layout::Contiguous(op.output.type.shape)};
  formula.reduction = op.kind;
  // The op may have to copy such an input to count its places.
  step.fused = RowOf(op.kind).rule.gives == TypeRule::kIndex && !read.IsContiguous();
}

}  // namespace linalgd::server
