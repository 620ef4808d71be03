#include "server/ops/program/frame.h"

#include <algorithm>
#include <concepts>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"
#include "core/ops/expression.h"
#include "core/ops/reduce.h"
#include "server/ops/bind.h"
#include "server/ops/program/recorder.h"
#include "server/ops/work.h"

namespace linalgd::server {
namespace {

// Leaves room for any array behind it. Two draws of n numbers meet with a chance of n / 2^62.
uint64_t NewRandomPosition() {
  thread_local std::mt19937_64 engine = [] {
    std::random_device device;
    std::seed_seq seeds{device(), device(), device(), device()};
    return std::mt19937_64(seeds);
  }();
  return engine() >> 1;
}

Cost FusedCost(const core::Formula& formula) {
  // A GPU computes about this many nodes in the time that it takes to move an element.
  constexpr double kNodesPerElement = 4;
  double moved = Elements(formula.output.layout.shape) *
                 static_cast<double>(1 + formula.expression.extras.size());
  for (const core::Access& input : formula.inputs) {
    moved += static_cast<double>(core::DistinctElements(input.layout));
  }
  const double computed = Elements(formula.shape) *
                          static_cast<double>(formula.expression.nodes.size()) / kNodesPerElement;
  return {kFlopsPerElement * std::max(moved, computed)};
}

}  // namespace

Slot Slot::Owning(Object object) {
  return {.base = object.buffer ? object.buffer->view().base : nullptr,
          .factorization = object.factorization.get(),
          .owner = std::move(object)};
}

Slot Slot::Owning(core::Buffer buffer) {
  return Owning(Object{.buffer = std::make_shared<core::Buffer>(std::move(buffer))});
}

core::MutableView Frame::ViewOf(core::Access access) const {
  const Slot& slot = slots_.at(access.value);
  const ArrayType& type = recipe_.graph.values[access.value].type;
  if (!slot.strides.empty()) {
    access.layout = *core::Relocate(
        access.layout, {slot.offset, type.shape, Shape(slot.strides.begin(), slot.strides.end())});
  } else if (access.layout.count() > 0) {
    access.layout.offset += slot.offset;
  }
  return {slot.base, type.dtype, std::move(access.layout)};
}

core::MutableView Frame::ViewOf(int value) const {
  return ViewOf({value, Layout::Contiguous(recipe_.graph.values[value].type.shape)});
}

absl::Status Frame::Run(const core::Step& step, Admitter admit) {
  if (const absl::Status status = Queue(step, admit); !status.ok()) {
    return BlameOp(recipe_.source, step.op, status);
  }
  for (const int value : step.releases) Release(value);
  return absl::OkStatus();
}

// Binding cannot fail here, since the same ops were bound against the same types before.
absl::StatusOr<core::MutableView> Frame::Array(const char* /*name*/, uint64_t handle,
                                               bool /*written*/) {
  const ArrayType& type = recipe_.graph.values[recipe_.values.at(handle)].type;
  return core::MutableView{nullptr, type.dtype, Layout::Contiguous(type.shape)};
}

core::MutableView Frame::Locate(uint64_t handle, core::MutableView view) {
  return ViewOf({recipe_.values.at(handle), std::move(view.layout)});
}

absl::StatusOr<const core::Factorization*> Frame::Factorization(uint64_t handle) {
  return slots_.at(recipe_.values.at(handle)).factorization;
}

void Frame::Insert(uint64_t handle, Object object) {
  slots_[recipe_.values.at(handle)] = Slot::Owning(std::move(object));
}

absl::Status Frame::Queue(const core::Step& step, Admitter admit) {
  if (step.allocates) {
    for (const int target : step.Targets()) {
      const ArrayType& type = recipe_.graph.values[target].type;
      LINALGD_ASSIGN_OR_RETURN(core::Buffer buffer,
                               core::Buffer::Uninitialized(*context_.stream, type));
      slots_[target] = Slot::Owning(std::move(buffer));
    }
  }
  if (!step.formula) return RunOp(step.op, admit);
  return admit(FusedCost(*step.formula),
               [&] { return RunFormula(*step.formula, step.extra_targets); });
}

absl::Status Frame::RunFormula(const core::Formula& formula, absl::Span<const int> extra_targets) {
  absl::InlinedVector<core::View, core::Expression::kMaxInputs> inputs;
  for (const core::Access& input : formula.inputs) inputs.push_back(ViewOf(input));
  const core::MutableView out = ViewOf(formula.output);
  core::Stream& stream = *context_.stream;
  std::vector<core::MutableView> extras;
  for (const int value : extra_targets) extras.push_back(ViewOf({value, formula.output.layout}));
  if (!formula.reduction) return core::Evaluate(stream, formula.expression, inputs, out, extras);
  return stream.reductions().ReduceExpression(
      {*formula.reduction, formula.expression, inputs, formula.shape, out});
}

absl::Status Frame::RunOp(int place, Admitter admit) {
  context_.handles.set_scope(this);
  const absl::Cleanup leave = [&] { context_.handles.set_scope(nullptr); };
  unused_result_.Clear();
  return BindAndVisit({context_.handles, context_.catalog}, recipe_.source.ops(place),
                      [&]<typename Bound>(Bound op) {
                        if constexpr (std::same_as<Bound, BoundRandom>) {
                          if (positions_on_device_ != nullptr) op.skip = positions_on_device_++;
                          op.options.position = op.skip != nullptr ? 0 : RandomPosition(place);
                        }
                        return admit(CostOf(op),
                                     [&] { return server::Run(context_, op, unused_result_); });
                      });
}

uint64_t Frame::RandomPosition(int place) const {
  if (random_positions_.empty()) return NewRandomPosition();
  const std::vector<int>& places = recipe_.random_ops;
  return random_positions_[std::ranges::lower_bound(places, place) - places.begin()];
}

}  // namespace linalgd::server
