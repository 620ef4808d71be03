// Sums of a few floats, such as over the coordinates of a point, as elementwise steps.

#include <optional>
#include <utility>

#include "core/program/passes.h"

namespace linalgd::core {
namespace {

using Node = Expression::Node;

// Each term has its own inputs and its own copy of the expression.
constexpr int64_t kMostTerms = 4;

std::optional<Formula> Unrolled(const Formula& sum) {
  const Layout& results = sum.output.layout;
  const int64_t terms = ElementCount(sum.shape) / results.count();
  const DType dtype = sum.expression.dtype();
  if (terms > kMostTerms || !dtype.is_float()) return std::nullopt;

  // In f64 and from 0, as a reduction adds.
  Formula adding = {.shape = results.shape, .output = sum.output};
  Expression& expression = adding.expression;
  int total = expression.AddNumber(0.0);
  Layout term = results;
  for (int64_t& stride : term.strides) stride *= terms;
  for (term.offset = 0; term.offset < terms; ++term.offset) {
    const int wide = expression.AddCast(adding.AddInput({kNoValue, term}, dtype), DType::kF64);
    total = expression.Add({Node::kFunction, DType::kF64, {total, wide}, MapKind::kAdd});
  }
  expression.AddCast(total, dtype);
  const Access all_terms = {kNoValue, Layout::Contiguous(sum.shape)};
  return Substitute({sum.shape, sum.expression, sum.inputs, all_terms}, adding);
}

}  // namespace

bool UnrollShortSums(Graph& graph) {
  bool any = false;
  for (Step& step : graph.steps) {
    if (!step.formula || step.formula->reduction != ReduceKind::kSum) continue;
    if (std::optional<Formula> unrolled = Unrolled(*step.formula)) {
      step.formula = std::move(unrolled);
      any = true;
    }
  }
  return any;
}

}  // namespace linalgd::core
