// Runs a call: takes in the arguments, runs the steps and delivers the results.

#include <algorithm>
#include <concepts>
#include <memory>
#include <random>
#include <utility>
#include <variant>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "core/ops/expression.h"
#include "core/ops/reduce.h"
#include "server/ops/bind.h"
#include "server/ops/program/recorder.h"
#include "server/ops/program_ops.h"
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

Object ObjectOf(core::Buffer buffer) {
  return {.buffer = std::make_shared<core::Buffer>(std::move(buffer))};
}

Cost FusedCost(const core::Formula& formula) {
  // A GPU computes about this many nodes in the time that it takes to move an element.
  constexpr double kNodesPerElement = 4;
  double moved = Elements(formula.output.layout.shape);
  for (const core::Access& input : formula.inputs) {
    moved += static_cast<double>(core::DistinctElements(input.layout));
  }
  const double computed = Elements(formula.shape) *
                          static_cast<double>(formula.expression.nodes.size()) / kNodesPerElement;
  return {kFlopsPerElement * std::max(moved, computed)};
}

// The values of one call. All that it allocates comes from the caller's stream, and goes with it.
class Frame final : public HandleScope {
 public:
  Frame(RunContext& context, const BoundCall& call)
      : context_(context),
        call_(call),
        recipe_(*call.program->recipe),
        slots_(recipe_.graph.values.size()) {}

  absl::Status Run(v1::Result& result) {
    for (const auto& [handle, object] : call_.program->held) Insert(handle, object);
    for (size_t place = 0; place < call_.arguments.size(); ++place) {
      LINALGD_RETURN_IF_ERROR(TakeArgument(call_.arguments[place], slots_[place]));
    }
    // What was written before a failure stays written, as it does outside a program.
    absl::Status status = RunSteps();
    for (const auto& [copy, argument] : copies_to_return_) {
      status.Update(core::Copy(*context_.stream, copy->view(), argument));
    }
    LINALGD_RETURN_IF_ERROR(status);
    return DeliverResults(result);
  }

 private:
  struct Slot {
    void Set(Object object) {
      owner = std::move(object);
      base = owner.buffer ? owner.buffer->view().base : nullptr;
      factorization = owner.factorization.get();
    }

    std::byte* base = nullptr;
    int64_t offset = 0;
    const core::Factorization* factorization = nullptr;
    Object owner;  // Empty for an argument that is used where it lies.
  };

  // Binding cannot fail here, since the same ops were bound against the same types before.
  absl::StatusOr<core::MutableView> Array(const char* /*name*/, uint64_t handle,
                                          bool /*written*/) override {
    const int value = recipe_.values.at(handle);
    return ViewOf({value, Layout::Contiguous(recipe_.graph.values[value].type.shape)});
  }
  absl::StatusOr<const core::Factorization*> Factorization(uint64_t handle) override {
    return slots_[recipe_.values.at(handle)].factorization;
  }
  void Insert(uint64_t handle, Object object) override {
    slots_[recipe_.values.at(handle)].Set(std::move(object));
  }

  core::MutableView ViewOf(core::Access access) const {
    const Slot& slot = slots_[access.value];
    access.layout.offset += slot.offset;
    return {slot.base, recipe_.graph.values[access.value].type.dtype, std::move(access.layout)};
  }

  absl::Status TakeArgument(const BoundCall::Argument& argument, Slot& slot) {
    slot.factorization = argument.factorization;
    if (slot.factorization != nullptr) return absl::OkStatus();
    LINALGD_ASSIGN_OR_RETURN(DeviceInput input, ToDevice(context_, argument.array));
    if (input.upload) {
      slot.Set(ObjectOf(*std::move(input.upload)));
    } else if (input.view.layout.IsContiguous()) {
      // Only an argument that was bound as writable is written.
      slot.base = const_cast<std::byte*>(input.view.base);
      slot.offset = input.view.layout.offset;
    } else {
      LINALGD_ASSIGN_OR_RETURN(Object copy, CloneOf(input.view));
      slot.Set(std::move(copy));
      if (argument.written.base != nullptr) {
        copies_to_return_.emplace_back(slot.owner.buffer, argument.written);
      }
    }
    return absl::OkStatus();
  }

  absl::Status RunSteps() {
    context_.handles.set_scope(this);
    const absl::Cleanup leave = [&] { context_.handles.set_scope(nullptr); };
    for (const core::Step& step : recipe_.graph.steps) {
      LINALGD_RETURN_IF_ERROR(context_.check_wanted());
      if (const absl::Status status = RunStep(step); !status.ok()) {
        return BlameOp(recipe_.source, step.op, status);
      }
      for (const int value : step.releases) slots_[value] = {};
    }
    return absl::OkStatus();
  }

  absl::Status RunStep(const core::Step& step) {
    if (step.allocates) {
      const ArrayType& type = recipe_.graph.values[step.target].type;
      LINALGD_ASSIGN_OR_RETURN(core::Buffer buffer,
                               core::Buffer::Uninitialized(*context_.stream, type));
      slots_[step.target].Set(ObjectOf(std::move(buffer)));
    }
    if (!step.formula) return RunOp(step.op);
    return context_.Admit(FusedCost(*step.formula), [&] { return RunFormula(*step.formula); });
  }

  absl::Status RunFormula(const core::Formula& formula) {
    absl::InlinedVector<core::View, core::Expression::kMaxInputs> inputs;
    for (const core::Access& input : formula.inputs) inputs.push_back(ViewOf(input));
    const core::MutableView out = ViewOf(formula.output);
    core::Stream& stream = *context_.stream;
    if (!formula.reduction) return core::Evaluate(stream, formula.expression, inputs, out);
    return stream.reductions().ReduceExpression(
        {*formula.reduction, formula.expression, inputs, formula.shape, out});
  }

  absl::Status RunOp(int place) {
    unused_result_.Clear();
    return BindAndVisit({context_.handles, context_.catalog}, recipe_.source.ops(place),
                        [&]<typename Bound>(Bound op) {
                          if constexpr (std::same_as<Bound, BoundRandom>) {
                            op.options.position = RandomPosition(place);
                          }
                          return context_.Admit(CostOf(op), [&] {
                            return server::Run(context_, op, unused_result_);
                          });
                        });
  }

  uint64_t RandomPosition(int place) const {
    if (call_.random_positions.empty()) return NewRandomPosition();
    const std::vector<int>& places = recipe_.random_ops;
    return call_.random_positions[std::ranges::lower_bound(places, place) - places.begin()];
  }

  // For a pass over `view` that is no step.
  absl::Status AdmitCopy(const core::View& view, absl::FunctionRef<absl::Status()> copy) {
    LINALGD_RETURN_IF_ERROR(context_.check_wanted());
    return context_.Admit({2 * kFlopsPerElement * Elements(view.shape())}, copy);
  }

  absl::StatusOr<Object> CloneOf(const core::View& view) {
    Object clone;
    LINALGD_RETURN_IF_ERROR(AdmitCopy(view, [&]() -> absl::Status {
      LINALGD_ASSIGN_OR_RETURN(core::Buffer buffer, core::Clone(*context_.stream, view));
      clone = ObjectOf(std::move(buffer));
      return absl::OkStatus();
    }));
    return clone;
  }

  // Reads all results before it writes any, and gives out handles only once nothing can fail.
  absl::Status DeliverResults(v1::Result& result) {
    const std::vector<Output>& outputs = call_.outputs;
    std::vector<Object> staged(outputs.size());
    std::vector<bool> moved(slots_.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const core::Access& access = recipe_.graph.results[i];
      const core::Value& value = recipe_.graph.values[access.value];
      v1::Result& own = *result.add_results();
      if (const auto* const reply = std::get_if<InReply>(&outputs[i].target)) {
        LINALGD_RETURN_IF_ERROR(Download(context_, ViewOf(access), *reply, own));
      } else if (value.temporary && std::holds_alternative<TargetView>(outputs[i].target)) {
        continue;
      } else if (value.temporary && !moved[access.value] && access.layout.IsContiguous() &&
                 access.layout.shape == value.type.shape) {
        staged[i] = slots_[access.value].owner;
        moved[access.value] = true;
      } else {
        LINALGD_ASSIGN_OR_RETURN(staged[i], CloneOf(ViewOf(access)));
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto* const target = std::get_if<TargetView>(&outputs[i].target);
      if (target == nullptr) continue;
      const core::View source =
          staged[i].buffer ? staged[i].buffer->view() : ViewOf(recipe_.graph.results[i]);
      LINALGD_RETURN_IF_ERROR(Overwrite(context_, *target, [&](const core::MutableView& view) {
        return AdmitCopy(source, [&] { return core::Copy(*context_.stream, source, view); });
      }));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (const auto* const target = std::get_if<NewHandle>(&outputs[i].target)) {
        Store(context_, std::move(staged[i]), *target,
              *result.mutable_results(static_cast<int>(i)));
      }
    }
    return absl::OkStatus();
  }

  RunContext& context_;
  const BoundCall& call_;
  const Recipe& recipe_;
  std::vector<Slot> slots_;  // One for each value.
  // The contiguous copies of written arguments, and those arguments.
  std::vector<std::pair<std::shared_ptr<const core::Buffer>, core::MutableView>> copies_to_return_;
  v1::Result unused_result_;
};

}  // namespace

absl::Status Run(RunContext& context, const BoundCall& op, v1::Result& result) {
  return Frame(context, op).Run(result);
}

}  // namespace linalgd::server
