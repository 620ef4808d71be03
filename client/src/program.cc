// Recording a program, and calling it.

#include "linalgd/program.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "client/src/access.h"
#include "client/src/recording.h"
#include "core/array/status_macros.h"
#include "linalgd/client.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace linalgd {

using internal::Access;
using internal::Recording;

absl::StatusOr<Array> Recorder::Parameter(const Shape& shape, DType dtype) {
  LINALGD_RETURN_IF_ERROR(WithContext("parameter", CheckShape(shape)));
  const ArrayType type = {dtype, shape};
  v1::Object& parameter = *recording_.source().add_parameters();
  parameter.set_handle(pipeline_->NewHandle());
  wire::SetType(type, parameter);
  return Access::AdoptArray(pipeline_, parameter.handle(), type);
}

absl::StatusOr<Factorization> Recorder::FactorizationParameter(const FactorizationType& type) {
  LINALGD_RETURN_IF_ERROR(WithContext("parameter", CheckShape(type.input.shape)));
  LINALGD_RETURN_IF_ERROR(WithContext(
      "parameter",
      FactorizeResult(type.method, type.input, {.values_only = type.values_only}).status()));
  v1::Object& parameter = *recording_.source().add_parameters();
  parameter.set_handle(pipeline_->NewHandle());
  wire::SetType(type.input, parameter);
  parameter.set_method(wire::ToWire(type.method));
  parameter.set_values_only(type.values_only);
  return Access::AdoptFactorization(pipeline_, parameter.handle(), type);
}

absl::Status Recorder::Result(const ArrayView& view) {
  LINALGD_RETURN_IF_ERROR(Access::CheckSession("result", Access::PipelineOf(view), pipeline_));
  v1::View& result = *recording_.source().add_results();
  Access::Describe(view, result);
  recording_.KeepToTheEnd(result.handle());
  recording_.result_types().push_back(Access::TypeOf(view));
  return absl::OkStatus();
}

absl::StatusOr<Program> Session::Record(const std::function<absl::Status(Recorder&)>& body) {
  // This also refuses a recording within another, and a session that is gone.
  LINALGD_RETURN_IF_ERROR(Synchronize());
  v1::CreateProgramOp source;
  std::vector<ArrayType> results;
  std::vector<uint64_t> dropped;
  const absl::Cleanup free_dropped = [&] {
    for (const uint64_t handle : dropped) pipeline_->Free(handle);
  };
  {
    Recording recording(*pipeline_);
    const absl::Cleanup take_dropped = [&] { dropped = recording.deferred_frees(); };
    Recorder recorder(pipeline_, recording);
    LINALGD_RETURN_IF_ERROR(body(recorder));
    source = std::move(recording.source());
    results = std::move(recording.result_types());
  }
  if (const auto size = static_cast<int64_t>(source.ByteSizeLong()); size > wire::kMaxResultBytes) {
    return ResourceExhausted("the program takes ", size, " bytes, but the limit is ",
                             wire::kMaxResultBytes, "; split it, or upload its arrays beforehand");
  }
  uint64_t handle = 0;
  LINALGD_RETURN_IF_ERROR(Enqueue(pipeline_, [&](v1::Op& op) {
    source.set_new_handle(handle = pipeline_->NewHandle());
    *op.mutable_create_program() = std::move(source);
  }));
  Program program = Access::AdoptProgram(pipeline_, handle, std::move(results));
  LINALGD_RETURN_IF_ERROR(Synchronize());
  return program;
}

absl::StatusOr<std::vector<Array>> Program::Call(
    absl::Span<const Argument> arguments, absl::Span<const uint64_t> random_positions) const {
  v1::CallOp call;
  call.set_program(handle_);
  call.mutable_random_positions()->Assign(random_positions.begin(), random_positions.end());
  for (const Argument& argument : arguments) {
    const auto* const view = std::get_if<ArrayView>(&argument);
    const Factorization* const f = view != nullptr ? nullptr : std::get<1>(argument);
    if (view == nullptr && f == nullptr) return InvalidArgument("call: an argument is null");
    LINALGD_RETURN_IF_ERROR(Access::CheckSession(
        "call: an argument", view != nullptr ? Access::PipelineOf(*view) : Access::PipelineOf(*f),
        pipeline_));
    if (view != nullptr) {
      Access::Describe(*view, *call.add_arguments()->mutable_array());
    } else {
      call.add_arguments()->set_factorization(Access::HandleOf(*f));
    }
  }
  // Too large a message would end the stream, not fail its op.
  if (static_cast<int64_t>(call.ByteSizeLong()) > Access::kMaxInlineBytes) {
    return InvalidArgument("call: no program has that many parameters or random ops");
  }
  std::vector<uint64_t> handles;
  LINALGD_RETURN_IF_ERROR(Enqueue(pipeline_, [&](v1::Op& op) {
    for (size_t i = 0; i < results_.size(); ++i) {
      call.add_outputs()->set_new_handle(handles.emplace_back(pipeline_->NewHandle()));
    }
    *op.mutable_call() = std::move(call);
  }));
  std::vector<Array> results;
  results.reserve(handles.size());
  for (size_t i = 0; i < handles.size(); ++i) {
    results.push_back(Access::AdoptArray(pipeline_, handles[i], results_[i]));
  }
  return results;
}

}  // namespace linalgd
