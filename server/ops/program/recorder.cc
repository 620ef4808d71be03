#include "server/ops/program/recorder.h"

#include <algorithm>
#include <atomic>
#include <concepts>
#include <deque>
#include <memory>
#include <utility>

#include "core/array/status_macros.h"
#include "proto/convert.h"
#include "server/ops/bind.h"
#include "server/ops/program/formulas.h"
#include "server/ops/work.h"

namespace linalgd::server {
namespace {

absl::Status WithPrefix(const std::string& prefix, const absl::Status& status) {
  absl::Status prefixed = WithContext(prefix, status);
  status.ForEachPayload(
      [&](absl::string_view key, const absl::Cord& payload) { prefixed.SetPayload(key, payload); });
  return prefixed;
}

absl::Status CheckCount(const char* what, int count, int limit) {
  if (count <= limit) return absl::OkStatus();
  return ResourceExhausted("a program has at most ", limit, " ", what, ", not ", count);
}

template <typename T, typename... Others>
concept OneOf = (std::same_as<T, Others> || ...);

// Whether what the inputs hold can make the op fail. Of one that is not listed, that is assumed.
template <typename Bound>
bool MayFail(const Bound& op) {
  if constexpr (requires { op.allow_failed; }) {
    return !op.allow_failed;
  } else if constexpr (requires { op.options.allow_failed; }) {
    return !op.options.allow_failed;
  } else {
    return !OneOf<Bound, BoundCreateBuffer, BoundFill, BoundScal, BoundCopy, BoundMap, BoundReduce,
                  BoundMatmul, BoundScan, BoundSort, BoundSearch, BoundRandom, BoundFactorize,
                  BoundInfo, BoundRcond>;
  }
}

class Recorder final : public HandleScope {
 public:
  Recorder(const BindContext& session, const v1::CreateProgramOp& source)
      : session_(session), source_(source) {
    handles_.set_scope(this);
  }

  absl::StatusOr<Program> Record() && {
    for (const v1::Object& parameter : source_.parameters()) {
      const int place = recipe_.signature.parameters_size();
      LINALGD_RETURN_IF_ERROR(
          WithContext(absl::StrCat("parameter ", place), AddParameter(parameter)));
    }
    for (int place = 0; place < source_.ops_size(); ++place) {
      if (const absl::Status status = AddOp(place); !status.ok()) {
        return BlameOp(source_, place, status);
      }
    }
    for (const v1::View& view : source_.results()) LINALGD_RETURN_IF_ERROR(AddResult(view));
    for (int place = 0; place < source_.parameters_size(); ++place) {
      if (stand_ins_[place].written) recipe_.signature.add_written_parameters(place);
    }
    recipe_.graph.ops = source_.ops_size();
    recipe_.source = source_;
    return Program{std::make_shared<Recipe>(std::move(recipe_)), std::move(held_)};
  }

 private:
  // What Bind is shown of a value.
  struct StandIn {
    std::shared_ptr<const core::Factorization> factorization;
    bool written = false;
    bool freed = false;
  };

  absl::StatusOr<core::MutableView> Array(const char* name, uint64_t handle,
                                          bool written) override {
    if (held_.contains(handle) || !recipe_.values.contains(handle)) {
      v1::View whole;
      whole.set_handle(handle);
      LINALGD_RETURN_IF_ERROR(written ? session_.handles.Writable(name, whole).status()
                                      : session_.handles.Readable(name, whole).status());
      Hold(handle);
      if (written) recipe_.written_held.insert(handle);
    }
    LINALGD_ASSIGN_OR_RETURN(const int value, Find(name, handle, Object::Kind::kBuffer));
    if (written) {
      step_.target = value;
      stand_ins_[value].written = true;
    } else {
      step_.reads.push_back(value);
    }
    const ArrayType& type = recipe_.graph.values[value].type;
    return core::MutableView{nullptr, type.dtype, Layout::Contiguous(type.shape)};
  }

  core::MutableView Locate(uint64_t handle, core::MutableView view) override {
    const int value = recipe_.values.at(handle);
    if (value < source_.parameters_size()) recipe_.graph.values[value].AddView(view.layout);
    return view;
  }

  absl::StatusOr<const core::Factorization*> Factorization(uint64_t handle) override {
    if (!recipe_.values.contains(handle)) {
      LINALGD_RETURN_IF_ERROR(session_.handles.Factorization(handle).status());
      Hold(handle);
    }
    LINALGD_ASSIGN_OR_RETURN(const int value,
                             Find("factorization", handle, Object::Kind::kFactorization));
    step_.reads.push_back(value);
    return stand_ins_[value].factorization.get();
  }

  // Only running an op inserts.
  void Insert(uint64_t /*handle*/, Object /*object*/) override {}

  absl::StatusOr<int> Find(const char* name, uint64_t handle, Object::Kind kind) const {
    const int value = recipe_.values.at(handle);
    if (stand_ins_[value].freed) {
      return wire::WithReason(v1::REASON_UNKNOWN_HANDLE, NotFound(name, " has handle ", handle,
                                                                  ", which the program has freed"));
    }
    const bool is_array = recipe_.graph.values[value].is_array;
    LINALGD_RETURN_IF_ERROR(CheckKind(
        name, handle, is_array ? Object::Kind::kBuffer : Object::Kind::kFactorization, kind));
    return value;
  }

  void Hold(uint64_t handle) {
    const auto [found, is_new] = held_.try_emplace(handle, session_.handles.At(handle));
    if (!is_new) return;
    const Object& object = found->second;
    AddValue(handle, object.buffer ? object.buffer->type() : object.factorization->type().input,
             object.factorization);
    recipe_.graph.values.back().held = true;
  }

  int AddValue(uint64_t handle, const ArrayType& type,
               std::shared_ptr<const core::Factorization> factorization) {
    recipe_.graph.values.push_back({.type = type, .is_array = factorization == nullptr});
    stand_ins_.push_back({std::move(factorization)});
    return recipe_.values[handle] = static_cast<int>(stand_ins_.size()) - 1;
  }

  absl::StatusOr<int> Declare(uint64_t handle, const ArrayType& type,
                              std::shared_ptr<const core::Factorization> factorization = nullptr) {
    if (handle == 0) return InvalidArgument("within a program a handle cannot be 0");
    if (recipe_.values.contains(handle)) {
      return InvalidArgument("handle ", handle, " already names something in the program");
    }
    return AddValue(handle, type, std::move(factorization));
  }

  absl::Status AddParameter(const v1::Object& parameter) {
    if (parameter.has_program()) return InvalidArgument("it must be an array or a factorization");
    LINALGD_ASSIGN_OR_RETURN(const ArrayType type, wire::TypeOf(parameter));
    LINALGD_RETURN_IF_ERROR(CheckElementLimit(type.shape));
    v1::Object& description = *recipe_.signature.add_parameters();
    if (parameter.method() == v1::METHOD_UNSPECIFIED) {
      wire::SetType(type, description);
      return Declare(parameter.handle(), type).status();
    }
    LINALGD_ASSIGN_OR_RETURN(const Method method, wire::FromWire(parameter.method()));
    LINALGD_ASSIGN_OR_RETURN(
        const FactorizationType factorization,
        FactorizeResult(method, type, {.values_only = parameter.values_only()}));
    Describe(factorization, description);
    return Declare(parameter.handle(), type, core::Factorization::Placeholder(factorization))
        .status();
  }

  absl::Status AddOp(int place) {
    const v1::Op& op = source_.ops(place);
    step_ = {.op = place};
    // Not even bound, since binding one of these may look at more than the scope.
    if (op.has_create_program() || op.has_call() || op.has_publish() || op.has_attach()) {
      return NotRecordable();
    }
    return BindAndVisit({handles_, session_.catalog}, op,
                        [&](const auto& bound) { return Add(bound); });
  }

  static absl::Status NotRecordable() {
    return InvalidArgument("only ops that compute, create_buffer and free can be recorded");
  }

  absl::Status Add(const BoundFree& op) {
    for (const uint64_t handle : op.handles) {
      const auto found = recipe_.values.find(handle);
      if (found == recipe_.values.end() || held_.contains(handle)) continue;
      if (std::exchange(stand_ins_[found->second].freed, true)) continue;
      recipe_.graph.values[found->second].freed_by = step_.op;
    }
    return absl::OkStatus();
  }

  template <typename Bound>
  absl::Status Add(const Bound& op) {
    if constexpr (requires { op.output; }) {
      LINALGD_RETURN_IF_ERROR(AddOutput(op.output));
    } else if constexpr (requires { op.type.method; }) {
      LINALGD_RETURN_IF_ERROR(
          Create(op.target, op.type.input, core::Factorization::Placeholder(op.type)));
    } else if constexpr (!requires { op.x; }) {
      return NotRecordable();
    }
    if (std::same_as<Bound, BoundRandom>) recipe_.random_ops.push_back(step_.op);
    step_.may_fail = MayFail(op);
    if constexpr (requires { AddFormula(op, step_); }) AddFormula(op, step_);
    return AddStep(Work(op));
  }

  absl::Status AddOutput(const Output& output) {
    if (std::holds_alternative<InReply>(output.target)) {
      return InvalidArgument("output must be a new_handle or a view; list it in the results");
    }
    const auto* const target = std::get_if<NewHandle>(&output.target);
    return target != nullptr ? Create(*target, output.type, nullptr) : absl::OkStatus();
  }

  absl::Status Create(NewHandle target, const ArrayType& type,
                      std::shared_ptr<const core::Factorization> factorization) {
    LINALGD_ASSIGN_OR_RETURN(step_.target, Declare(target.handle, type, std::move(factorization)));
    core::Value& value = recipe_.graph.values.back();
    value.temporary = true;
    value.created_by = step_.op;
    return absl::OkStatus();
  }

  absl::Status AddStep(double work) {
    work_ += work;
    if (work_ > kMaxProgramWork) {
      return ResourceExhausted("the ops up to this one take as long as ", work_,
                               " flops, but the limit of a program is ", kMaxProgramWork,
                               "; split it");
    }
    recipe_.graph.steps.push_back(std::move(step_));
    return absl::OkStatus();
  }

  absl::Status AddResult(const v1::View& view) {
    const std::string name = absl::StrCat("result ", recipe_.graph.results.size());
    step_ = {};
    LINALGD_ASSIGN_OR_RETURN(core::View result, handles_.Readable(name.c_str(), view));
    LINALGD_RETURN_IF_ERROR(WithContext(name, CheckElementLimit(result.shape())));
    wire::SetType(result.type(), *recipe_.signature.add_results());
    recipe_.graph.results.push_back({recipe_.values.at(view.handle()), std::move(result.layout)});
    return absl::OkStatus();
  }

  const BindContext& session_;
  const v1::CreateProgramOp& source_;
  std::atomic<int64_t> no_handles_ = 0;
  HandleTable handles_{no_handles_};
  Recipe recipe_;
  double work_ = 0;
  std::map<uint64_t, Object> held_;
  std::deque<StandIn> stand_ins_;  // One for each value.
  core::Step step_;                // Of the op that is being bound.
};

}  // namespace

absl::Status CheckCounts(const v1::CreateProgramOp& source) {
  LINALGD_RETURN_IF_ERROR(CheckCount("ops", source.ops_size(), kMaxProgramOps));
  LINALGD_RETURN_IF_ERROR(CheckCount("parameters", source.parameters_size(), kMaxParameters));
  return CheckCount("results", source.results_size(), kMaxResults);
}

absl::StatusOr<Program> Record(const BindContext& context, const v1::CreateProgramOp& source) {
  return Recorder(context, source).Record();
}

absl::Status BlameOp(const v1::CreateProgramOp& source, int place, const absl::Status& status) {
  return WithPrefix(
      absl::StrCat("op ", place, " of the program (", wire::NameOf(source.ops(place)), ")"),
      status);
}

}  // namespace linalgd::server
