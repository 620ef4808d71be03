// Where an op's result goes: checked when the op is bound, and written when it runs.
#pragma once

#include <cstdint>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/array/op_rules.h"
#include "core/runtime/buffer.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"

namespace linalgd::server {

// A handle that the table can take. For 0 the server picks one.
struct NewHandle {
  uint64_t handle = 0;
};

// Writable elements of the buffer `handle`.
struct TargetView {
  uint64_t handle = 0;
  core::MutableView view;
};

// Back to the client, in a reply that is known to be small enough.
struct InReply {
  bool as_numbers = false;
};

// The most that the elements of `type` take in a reply.
int64_t ReplyBytes(const ArrayType& type, InReply target);

struct Output {
  using Target = std::variant<NewHandle, TargetView, InReply>;

  Output(ArrayType result_type, Target result_target);
  // Not inline, where GCC warns wrongly that the variant may be uninitialized.
  Output(Output&& other) noexcept;
  ~Output();

  ArrayType type;  // Of the op's result, before any cast or broadcast into a view.
  Target target;
};

absl::StatusOr<NewHandle> BindNewHandle(const BindContext& context, uint64_t handle);
// `name` is the field's, for messages.
absl::StatusOr<TargetView> BindTargetView(const BindContext& context, const char* name,
                                          const v1::View& view);

// Refuses a view that cannot take the result.
using ViewCheck = absl::FunctionRef<absl::Status(const ArrayType& result, const ArrayType& view)>;

// `type` is what the op's shape rule gave. Its refusal is passed on.
absl::StatusOr<Output> BindOutput(const BindContext& context, absl::StatusOr<ArrayType> type,
                                  const v1::Output& output, ViewCheck check_view = CheckOutput);

// Sends `value`, of the output's type, to its target. A failure in its place is passed on.
absl::Status Deliver(RunContext& context, absl::StatusOr<core::Buffer> value, const Output& output,
                     v1::Result& result);

// For ops that reach one kind of target without a buffer in between.
void Store(RunContext& context, Object object, NewHandle target, v1::Result& result);
absl::Status Download(RunContext& context, const core::View& value, InReply target,
                      v1::Result& result);
// Calls `write`, which must write every element of the view.
absl::Status Overwrite(RunContext& context, const TargetView& target,
                       absl::FunctionRef<absl::Status(const core::MutableView&)> write);

}  // namespace linalgd::server
