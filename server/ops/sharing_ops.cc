// The ops that share objects between the sessions of a tenant.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "core/array/status_macros.h"
#include "core/ops/array_ops.h"
#include "proto/convert.h"
#include "proto/wire.h"
#include "server/ops/executor.h"

namespace linalgd::server {

absl::Status Executor::Run(const v1::PublishOp& op, v1::Result& result) {
  if (op.members().empty()) return InvalidArgument("members is empty: there is nothing to publish");
  LINALGD_RETURN_IF_ERROR(wire::CheckMemberCount(op.members_size()));
  Publication::Members members;
  for (const v1::PublishOp::Member& member : op.members()) {
    LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("key", member.key()));
    if (members.contains(member.key())) {
      return InvalidArgument("key '", absl::Utf8SafeCEscape(member.key()), "' comes twice");
    }
    Object& object = members[member.key()];
    if (member.has_factorization()) {
      LINALGD_ASSIGN_OR_RETURN(object, handles_.ShareFactorization(member.factorization()));
    } else {
      LINALGD_ASSIGN_OR_RETURN(const Input array, Resolve("array", member.array()));
      LINALGD_ASSIGN_OR_RETURN(core::Buffer snapshot, core::Clone(*stream_, array.view));
      object.buffer = std::make_shared<core::Buffer>(std::move(snapshot));
    }
  }
  LINALGD_RETURN_IF_ERROR(Synchronize());
  LINALGD_ASSIGN_OR_RETURN(
      const uint64_t generation,
      catalog_.Publish(op.name(), std::make_shared<Publication>(device_, std::move(members))));
  result.set_generation(generation);
  return absl::OkStatus();
}

absl::Status Executor::Run(const v1::AttachOp& op, v1::Result& result) {
  LINALGD_RETURN_IF_ERROR(wire::CheckMemberCount(op.members_size()));
  LINALGD_ASSIGN_OR_RETURN(const Catalog::Generation current, catalog_.Find(op.name()));
  LINALGD_ASSIGN_OR_RETURN(const Publication::Members* members,
                           current.publication->On(device_, *stream_));
  std::vector<std::string> keys;
  std::vector<uint64_t> handles;
  for (const v1::AttachOp::Member& member : op.members()) {
    LINALGD_RETURN_IF_ERROR(wire::CheckNameLength("key", member.key()));
    if (!members->contains(member.key())) {
      return wire::WithReason(v1::REASON_UNKNOWN_NAME,
                              NotFound("'", absl::Utf8SafeCEscape(op.name()), "' has no key '",
                                       absl::Utf8SafeCEscape(member.key()), "'"));
    }
    keys.push_back(member.key());
    handles.push_back(member.new_handle());
  }
  if (op.members().empty()) {
    for (const auto& [key, object] : *members) keys.push_back(key);
    handles.resize(keys.size());
  }
  LINALGD_RETURN_IF_ERROR(handles_.CheckNew(handles));
  for (size_t i = 0; i < keys.size(); ++i) {
    v1::Object& description = *result.add_objects();
    description.set_key(keys[i]);
    handles_.Insert(handles[i], members->at(keys[i]), true, description);
  }
  result.set_generation(current.number);
  return absl::OkStatus();
}

absl::Status Executor::ListPublished(v1::Result& result) {
  for (const auto& [name, generation] : catalog_.List()) {
    v1::PublishedName& entry = *result.add_names();
    entry.set_name(name);
    entry.set_generation(generation);
  }
  return absl::OkStatus();
}

}  // namespace linalgd::server
