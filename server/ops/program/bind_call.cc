// Checks a call's arguments and outputs against its program.

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "core/array/status_macros.h"
#include "core/program/overlap.h"
#include "proto/convert.h"
#include "proto/wire.h"
#include "server/ops/program_ops.h"

namespace linalgd::server {
namespace {

using Argument = BoundCall::Argument;

absl::Status CheckCount(const char* field, int count, int needed, const char* what) {
  if (count == needed) return absl::OkStatus();
  return InvalidArgument("the number of ", field, " is ", count, ", but that of the program's ",
                         what, " is ", needed);
}

// Such as "f64 [3, 3]" or "the lu of f64 [3, 3]".
std::string InWords(const v1::Object& description) {
  const ArrayType type = *wire::TypeOf(description);
  std::string array = absl::StrCat(type.dtype.name(), " ", ToString(type.shape));
  if (description.method() == v1::METHOD_UNSPECIFIED) return array;
  return absl::StrCat("the ", Name(*wire::FromWire(description.method())),
                      description.values_only() ? " without vectors of " : " of ", array);
}

absl::Status CheckType(const std::string& name, const Argument& argument,
                       const v1::Object& parameter) {
  v1::Object given;
  if (argument.factorization != nullptr) {
    Describe(argument.factorization->type(), given);
  } else {
    wire::SetType(argument.array.type(), given);
  }
  if (given.method() == parameter.method() && given.values_only() == parameter.values_only() &&
      given.dtype() == parameter.dtype() &&
      given.opaque_size_bytes() == parameter.opaque_size_bytes() &&
      std::ranges::equal(given.shape(), parameter.shape())) {
    return absl::OkStatus();
  }
  return InvalidArgument(name, " must be ", InWords(parameter), ", not ", InWords(given));
}

absl::StatusOr<Argument> BindArgument(const BindContext& context, const v1::Signature& signature,
                                      int place, const v1::CallOp::Argument& message) {
  const std::string name = absl::StrCat("argument ", place);
  Argument argument;
  if (message.has_factorization()) {
    LINALGD_ASSIGN_OR_RETURN(argument.factorization,
                             context.handles.Factorization(message.factorization()));
  } else {
    LINALGD_ASSIGN_OR_RETURN(argument.array, BindInput(context, name.c_str(), message.array()));
  }
  LINALGD_RETURN_IF_ERROR(CheckType(name, argument, signature.parameters(place)));
  if (std::ranges::binary_search(signature.written_parameters(), static_cast<uint32_t>(place))) {
    if (argument.array.is_inline()) {
      return InvalidArgument("the program writes to ", name, ", so it must be a view");
    }
    LINALGD_ASSIGN_OR_RETURN(argument.written,
                             context.handles.Writable(name.c_str(), message.array().view()));
  }
  return argument;
}

// The passes take the parameters and the held arrays to be apart wherever one is written.
absl::Status CheckOverlaps(const BoundCall& call) {
  const Recipe& recipe = *call.program->recipe;
  if (recipe.signature.written_parameters().empty() && recipe.written_held.empty()) {
    return absl::OkStatus();
  }
  const auto view_of = [&](size_t place) {
    return std::get_if<core::View>(&call.arguments[place].array.source);
  };
  const auto is_written = [&](size_t place) {
    return call.arguments[place].written.base != nullptr;
  };
  std::unordered_map<const std::byte*, std::vector<size_t>> places_by_buffer;
  for (size_t place = 0; place < call.arguments.size(); ++place) {
    const core::View* const view = view_of(place);
    if (view == nullptr || view->base == nullptr || view->layout.count() == 0) continue;
    std::vector<size_t>& earlier = places_by_buffer[view->base];
    for (const size_t other : earlier) {
      if ((is_written(place) || is_written(other)) &&
          core::MayOverlap(view->layout, view_of(other)->layout)) {
        return InvalidArgument("arguments ", other, " and ", place,
                               " overlap, and the program writes to one of them; pass a copy");
      }
    }
    earlier.push_back(place);
  }
  for (const auto& [handle, object] : call.program->held) {
    if (!object.buffer) continue;
    for (const size_t place : places_by_buffer[object.buffer->view().base]) {
      if (!is_written(place) && !recipe.written_held.contains(handle)) continue;
      return InvalidArgument("argument ", place, " overlaps an array that the program holds,",
                             " and the program writes to one of them; pass a copy");
    }
  }
  return absl::OkStatus();
}

absl::Status BindOutputs(const BindContext& context, const v1::CallOp& op, BoundCall& call) {
  const core::Graph& graph = call.program->recipe->graph;
  std::vector<uint64_t> new_handles;
  int64_t reply_bytes = 0;
  call.outputs.reserve(graph.results.size());
  for (const core::Access& result : graph.results) {
    const auto place = static_cast<int>(call.outputs.size());
    const ArrayType type = {graph.values[result.value].type.dtype, result.layout.shape};
    LINALGD_ASSIGN_OR_RETURN(
        Output output,
        BindOutput(context, type,
                   op.outputs().empty() ? v1::Output::default_instance() : op.outputs(place)));
    if (const auto* const target = std::get_if<NewHandle>(&output.target)) {
      new_handles.push_back(target->handle);
    } else if (const auto* const reply = std::get_if<InReply>(&output.target)) {
      reply_bytes += ReplyBytes(type, *reply);
    }
    call.outputs.push_back(std::move(output));
  }
  if (reply_bytes > wire::kMaxResultBytes) {
    return ResourceExhausted("the results take ", reply_bytes,
                             " bytes, but those that come back may take ", wire::kMaxResultBytes,
                             "; send some to a new_handle and use BeginRead");
  }
  return context.handles.CheckNew(new_handles);
}

}  // namespace

absl::Status CheckHeld(const BindContext& context, const Program& program) {
  for (const auto& [handle, object] : program.held) {
    LINALGD_RETURN_IF_ERROR(
        context.handles.CheckComplete("an array that the program holds", handle, object));
  }
  return absl::OkStatus();
}

absl::StatusOr<BoundCall> Bind(const BindContext& context, const v1::CallOp& op) {
  BoundCall call = {.handle = op.program(), .random_positions = op.random_positions()};
  LINALGD_ASSIGN_OR_RETURN(call.program, context.handles.FindProgram(op.program()));
  const Recipe& recipe = *call.program->recipe;
  const v1::Signature& signature = recipe.signature;
  LINALGD_RETURN_IF_ERROR(
      CheckCount("arguments", op.arguments_size(), signature.parameters_size(), "parameters"));
  if (!op.outputs().empty()) {
    LINALGD_RETURN_IF_ERROR(
        CheckCount("outputs", op.outputs_size(), signature.results_size(), "results"));
  }
  if (!op.random_positions().empty()) {
    LINALGD_RETURN_IF_ERROR(CheckCount("random_positions", op.random_positions_size(),
                                       static_cast<int>(recipe.random_ops.size()), "random ops"));
  }
  call.arguments.resize(op.arguments_size());
  for (int place = 0; place < op.arguments_size(); ++place) {
    LINALGD_ASSIGN_OR_RETURN(call.arguments[place],
                             BindArgument(context, signature, place, op.arguments(place)));
  }
  LINALGD_RETURN_IF_ERROR(CheckHeld(context, *call.program));
  LINALGD_RETURN_IF_ERROR(CheckOverlaps(call));
  LINALGD_RETURN_IF_ERROR(BindOutputs(context, op, call));
  return call;
}

}  // namespace linalgd::server
