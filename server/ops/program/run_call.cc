// Runs a call: takes in the arguments, runs the steps and delivers the results.

#include <algorithm>
#include <memory>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "server/ops/program/frame.h"
#include "server/ops/program/run_steps.h"
#include "server/ops/program_ops.h"
#include "server/ops/work.h"

namespace linalgd::server {
namespace {

// Whether strides can say where each view of `parameter` lies in an argument of that layout.
bool CanUseInPlace(const core::Value& parameter, const Layout& argument) {
  return std::ranges::all_of(parameter.views, [&](const Layout& view) {
    return core::Relocate(view, argument).has_value();
  });
}

class Call {
 public:
  Call(RunContext& context, const BoundCall& call)
      : context_(context),
        call_(call),
        recipe_(*call.program->recipe),
        frame_(context, recipe_, call.random_positions) {}

  absl::Status Run(v1::Result& result) {
    for (const auto& [handle, object] : call_.program->held) {
      frame_[recipe_.values.at(handle)] = Slot::Owning(object);
      LINALGD_RETURN_IF_ERROR(LookForFailures(object.factorization.get()));
    }
    for (int place = 0; place < std::ssize(call_.arguments); ++place) {
      LINALGD_ASSIGN_OR_RETURN(frame_[place], TakeArgument(place));
      LINALGD_RETURN_IF_ERROR(LookForFailures(call_.arguments[place].factorization));
    }
    // What was written before a failure stays written, as it does outside a program.
    absl::Status status = RunSteps(context_, call_.handle, recipe_, frame_);
    for (const auto& [copy, argument] : copies_to_return_) {
      status.Update(core::Copy(*context_.stream, copy->view(), argument));
    }
    LINALGD_RETURN_IF_ERROR(status);
    return DeliverResults(result);
  }

 private:
  // One wait in a factorization's life spares each call a deferred check, and the wait for that.
  absl::Status LookForFailures(const core::Factorization* factorization) {
    if (factorization == nullptr) return absl::OkStatus();
    return factorization->LookForFailures(*context_.stream);
  }

  absl::StatusOr<Slot> TakeArgument(int place) {
    const BoundCall::Argument& argument = call_.arguments[place];
    if (argument.factorization != nullptr) return Slot{.factorization = argument.factorization};
    LINALGD_ASSIGN_OR_RETURN(DeviceInput input, ToDevice(context_, argument.array));
    if (input.upload) return Slot::Owning(*std::move(input.upload));
    const Layout& layout = input.view.layout;
    // Only an argument that was bound as writable is written.
    auto* const base = const_cast<std::byte*>(input.view.base);
    if (layout.IsContiguous()) return Slot{base, layout.offset};
    if (CanUseInPlace(recipe_.graph.values[place], layout)) {
      return Slot{base, layout.offset, {layout.strides.begin(), layout.strides.end()}};
    }
    LINALGD_ASSIGN_OR_RETURN(Object copy, CloneOf(input.view));
    if (argument.written.base != nullptr) {
      copies_to_return_.emplace_back(copy.buffer, argument.written);
    }
    return Slot::Owning(std::move(copy));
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
      clone.buffer = std::make_shared<core::Buffer>(std::move(buffer));
      return absl::OkStatus();
    }));
    return clone;
  }

  // Reads all results before it writes any, and gives out handles only once nothing can fail.
  absl::Status DeliverResults(v1::Result& result) {
    const std::vector<Output>& outputs = call_.outputs;
    std::vector<Object> staged(outputs.size());
    std::unordered_set<int> moved;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const core::Access& access = recipe_.graph.results[i];
      const core::Value& value = recipe_.graph.values[access.value];
      v1::Result& own = *result.add_results();
      if (const auto* const reply = std::get_if<InReply>(&outputs[i].target)) {
        LINALGD_RETURN_IF_ERROR(Download(context_, frame_.ViewOf(access), *reply, own));
      } else if (value.temporary && std::holds_alternative<TargetView>(outputs[i].target)) {
        continue;
      } else if (value.temporary && !moved.contains(access.value) && access.layout.IsContiguous() &&
                 access.layout.shape == value.type.shape) {
        staged[i] = frame_[access.value].owner;
        moved.insert(access.value);
      } else {
        LINALGD_ASSIGN_OR_RETURN(staged[i], CloneOf(frame_.ViewOf(access)));
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto* const target = std::get_if<TargetView>(&outputs[i].target);
      if (target == nullptr) continue;
      const core::View source =
          staged[i].buffer ? staged[i].buffer->view() : frame_.ViewOf(recipe_.graph.results[i]);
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
  Frame frame_;
  // The contiguous copies of written arguments, and those arguments.
  std::vector<std::pair<std::shared_ptr<const core::Buffer>, core::MutableView>> copies_to_return_;
};

}  // namespace

absl::Status Run(RunContext& context, const BoundCall& op, v1::Result& result) {
  return Call(context, op).Run(result);
}

}  // namespace linalgd::server
