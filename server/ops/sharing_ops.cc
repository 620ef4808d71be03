#include "server/ops/sharing_ops.h"

#include <memory>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/array/op_rules.h"
#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "proto/convert.h"
#include "proto/wire.h"
#include "server/objects/program.h"
#include "server/ops/program_ops.h"

namespace linalgd::server {
namespace {

absl::Status BindMember(const BindContext& context, const v1::PublishOp::Member& member,
                        BoundPublish& bound) {
  const std::string& key = member.key();
  LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("key", key));
  if (bound.arrays.contains(key) || bound.factorization_handles.contains(key) ||
      bound.programs.contains(key)) {
    return InvalidArgument("key '", absl::Utf8SafeCEscape(key), "' comes twice");
  }
  switch (member.object_case()) {
    case v1::PublishOp::Member::kFactorization:
      bound.factorization_handles[key] = member.factorization();
      return context.handles.Factorization(member.factorization()).status();
    case v1::PublishOp::Member::kProgram: {
      LINALGD_ASSIGN_OR_RETURN(bound.programs[key], context.handles.FindProgram(member.program()));
      const Program& program = *bound.programs[key];
      if (!program.recipe->written_held.empty()) {
        return InvalidArgument(
            "the program writes to the array with handle ", *program.recipe->written_held.begin(),
            ", which it holds, and so cannot be published; make that a parameter");
      }
      return CheckHeld(context, program);
    }
    case v1::PublishOp::Member::kArray:
    case v1::PublishOp::Member::OBJECT_NOT_SET: {  // Refused as a missing array.
      LINALGD_ASSIGN_OR_RETURN(bound.arrays[key], BindInput(context, "array", member.array()));
      return CheckElementLimit(bound.arrays[key].type().shape);
    }
  }
  return absl::InternalError("a member has an object that this server does not handle");
}

// The snapshots of one Publish, by their originals, which several programs may hold.
using Snapshots = std::map<const core::Buffer*, std::shared_ptr<const core::Buffer>>;

absl::StatusOr<Object> Snapshot(core::Stream& stream, Program program, Snapshots& snapshots) {
  for (auto& [handle, object] : program.held) {
    if (!object.buffer) continue;
    std::shared_ptr<const core::Buffer>& snapshot = snapshots[object.buffer.get()];
    if (!snapshot) {
      LINALGD_ASSIGN_OR_RETURN(core::Buffer copy, core::Clone(stream, object.buffer->view()));
      snapshot = std::make_shared<core::Buffer>(std::move(copy));
    }
    object.buffer = snapshot;
  }
  return Object{.program = std::make_shared<Program>(std::move(program))};
}

}  // namespace

absl::StatusOr<BoundPublish> Bind(const BindContext& context, const v1::PublishOp& op) {
  if (op.members().empty()) return InvalidArgument("members is empty: there is nothing to publish");
  LINALGD_RETURN_IF_ERROR(wire::CheckMemberCount(op.members_size()));
  BoundPublish bound{.name = op.name()};
  for (const v1::PublishOp::Member& member : op.members()) {
    LINALGD_RETURN_IF_ERROR(BindMember(context, member, bound));
  }
  LINALGD_RETURN_IF_ERROR(Catalog::CheckName(op.name()));
  return bound;
}

absl::Status Run(RunContext& context, const BoundPublish& op, v1::Result& result) {
  Publication::Members members;
  for (const auto& [key, input] : op.arrays) {
    LINALGD_ASSIGN_OR_RETURN(const DeviceInput array, ToDevice(context, input));
    LINALGD_ASSIGN_OR_RETURN(core::Buffer snapshot, core::Clone(*context.stream, array.view));
    members[key].buffer = std::make_shared<core::Buffer>(std::move(snapshot));
  }
  for (const auto& [key, handle] : op.factorization_handles) {
    members[key] = context.handles.Share(handle);
  }
  Snapshots snapshots;
  for (const auto& [key, program] : op.programs) {
    LINALGD_ASSIGN_OR_RETURN(members[key], Snapshot(*context.stream, *program, snapshots));
  }
  LINALGD_RETURN_IF_ERROR(context.Synchronize());
  LINALGD_ASSIGN_OR_RETURN(
      const uint64_t generation,
      context.catalog.Publish(op.name, members, context.device, *context.stream));
  result.set_generation(generation);
  return absl::OkStatus();
}

absl::StatusOr<BoundAttach> Bind(const BindContext& context, const v1::AttachOp& op) {
  LINALGD_RETURN_IF_ERROR(wire::CheckMemberCount(op.members_size()));
  BoundAttach bound;
  LINALGD_ASSIGN_OR_RETURN(bound.generation, context.catalog.Find(op.name()));
  const std::set<std::string>& keys = bound.generation.publication->keys();
  for (const v1::AttachOp::Member& member : op.members()) {
    LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("key", member.key()));
    if (!keys.contains(member.key())) {
      return wire::WithReason(v1::REASON_UNKNOWN_NAME,
                              NotFound("'", absl::Utf8SafeCEscape(op.name()), "' has no key '",
                                       absl::Utf8SafeCEscape(member.key()), "'"));
    }
    bound.keys.push_back(member.key());
    bound.new_handles.push_back(member.new_handle());
  }
  if (op.members().empty()) {
    bound.keys.assign(keys.begin(), keys.end());
    bound.new_handles.resize(bound.keys.size());
  }
  LINALGD_RETURN_IF_ERROR(context.handles.CheckNew(bound.new_handles));
  return bound;
}

absl::Status Run(RunContext& context, const BoundAttach& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(
      const Publication::Members* members,
      context.catalog.MembersOn(op.generation, context.device, *context.stream));
  // Check again: during a load or a copy, other sessions may have used up the handles.
  LINALGD_RETURN_IF_ERROR(context.handles.CheckNew(op.new_handles));
  for (size_t i = 0; i < op.keys.size(); ++i) {
    v1::Object& description = *result.add_objects();
    description.set_key(op.keys[i]);
    context.handles.Insert(op.new_handles[i], members->at(op.keys[i]), /*shared=*/true,
                           description);
  }
  result.set_generation(op.generation.head.generation);
  return absl::OkStatus();
}

absl::StatusOr<BoundUnpublish> Bind(const BindContext& /*context*/, const v1::UnpublishOp& op) {
  return BoundUnpublish{op.name()};
}

absl::Status Run(RunContext& context, const BoundUnpublish& op, v1::Result& /*result*/) {
  return context.catalog.Unpublish(op.name);
}

absl::StatusOr<BoundListPublished> Bind(const BindContext& /*context*/,
                                        const v1::ListPublishedOp& /*op*/) {
  return BoundListPublished{};
}

absl::Status Run(RunContext& context, const BoundListPublished& /*op*/, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const auto heads, context.catalog.List());
  for (const auto& [name, head] : heads) {
    v1::PublishedName& entry = *result.add_names();
    entry.set_name(name);
    entry.set_generation(head.generation);
    entry.set_stored_bytes(head.file_size);
  }
  return absl::OkStatus();
}

}  // namespace linalgd::server
