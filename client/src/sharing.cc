// The calls of Session that publish and attach.

#include <google/protobuf/wrappers.pb.h>

#include <utility>

#include "client/src/access.h"
#include "core/array/status_macros.h"
#include "linalgd/client.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace linalgd {
namespace {

using internal::Access;

// A message with a string that is too long or not UTF-8 would end the stream, not fail its op.
absl::Status CheckText(const char* what, const std::string& text) {
  LINALGD_RETURN_IF_ERROR(wire::CheckNameLength(what, text));
  google::protobuf::BytesValue bytes;
  bytes.set_value(text);
  if (google::protobuf::StringValue().ParseFromString(bytes.SerializeAsString()))
    return absl::OkStatus();
  return InvalidArgument("a ", what, " must be UTF-8");
}

}  // namespace

absl::StatusOr<uint64_t> Session::Publish(const std::string& name,
                                          const std::map<std::string, Publishable>& objects,
                                          const std::map<std::string, const Program*>& programs) {
  LINALGD_RETURN_IF_ERROR(CheckText("name", name));
  LINALGD_RETURN_IF_ERROR(wire::CheckMemberCount(objects.size() + programs.size()));
  v1::PublishOp publish;
  publish.set_name(name);
  for (const auto& [key, object] : objects) {
    LINALGD_RETURN_IF_ERROR(CheckText("key", key));
    v1::PublishOp::Member& member = *publish.add_members();
    member.set_key(key);
    static_assert(std::variant_size_v<Publishable> == 2, "each alternative needs a branch");
    if (const auto* view = std::get_if<ArrayView>(&object)) {
      LINALGD_RETURN_IF_ERROR(Access::CheckSession("array", Access::PipelineOf(*view), pipeline_));
      Access::Describe(*view, *member.mutable_array());
    } else if (const Factorization* f = std::get<const Factorization*>(object)) {
      LINALGD_RETURN_IF_ERROR(
          Access::CheckSession("factorization", Access::PipelineOf(*f), pipeline_));
      member.set_factorization(Access::HandleOf(*f));
    }
  }
  for (const auto& [key, program] : programs) {
    LINALGD_RETURN_IF_ERROR(CheckText("key", key));
    if (program == nullptr) return InvalidArgument("program is null");
    LINALGD_RETURN_IF_ERROR(
        Access::CheckSession("program", Access::PipelineOf(*program), pipeline_));
    v1::PublishOp::Member& member = *publish.add_members();
    member.set_key(key);
    member.set_program(Access::HandleOf(*program));
  }
  LINALGD_ASSIGN_OR_RETURN(const v1::Result result, Call(pipeline_, [&](v1::Op& op) {
                             *op.mutable_publish() = std::move(publish);
                           }));
  return result.generation();
}

absl::StatusOr<Attachment> Session::Attach(const std::string& name) {
  LINALGD_RETURN_IF_ERROR(CheckText("name", name));
  LINALGD_ASSIGN_OR_RETURN(const v1::Result result, Call(pipeline_, [&](v1::Op& op) {
                             op.mutable_attach()->set_name(name);
                           }));
  Attachment attachment{result.generation()};
  for (const v1::Object& object : result.objects()) {
    if (object.has_program()) {
      std::vector<ArrayType> results;
      for (const v1::Object& each : object.program().results()) {
        LINALGD_ASSIGN_OR_RETURN(results.emplace_back(), wire::TypeOf(each));
      }
      attachment.programs.emplace(
          object.key(), Access::AdoptProgram(pipeline_, object.handle(), std::move(results)));
      continue;
    }
    LINALGD_ASSIGN_OR_RETURN(const ArrayType type, wire::TypeOf(object));
    if (object.method() == v1::METHOD_UNSPECIFIED) {
      attachment.arrays.emplace(object.key(), Access::AdoptArray(pipeline_, object.handle(), type));
    } else {
      LINALGD_ASSIGN_OR_RETURN(const Method method, wire::FromWire(object.method()));
      attachment.factorizations.emplace(
          object.key(), Access::AdoptFactorization(pipeline_, object.handle(),
                                                   {method, type, object.values_only()}));
    }
  }
  return attachment;
}

absl::StatusOr<Attachment> Session::Attach(const std::string& name,
                                           const std::function<absl::Status(Session&)>& publish) {
  // An earlier op's NOT_FOUND must not pass for that of the name.
  LINALGD_RETURN_IF_ERROR(Synchronize());
  absl::StatusOr<Attachment> attachment = Attach(name);
  if (!absl::IsNotFound(attachment.status())) return attachment;
  LINALGD_RETURN_IF_ERROR(publish(*this));
  return Attach(name);
}

absl::Status Session::Unpublish(const std::string& name) {
  LINALGD_RETURN_IF_ERROR(CheckText("name", name));
  return Call(pipeline_, [&](v1::Op& op) { op.mutable_unpublish()->set_name(name); }).status();
}

absl::StatusOr<std::vector<PublishedName>> Session::ListPublished() {
  LINALGD_ASSIGN_OR_RETURN(const v1::Result result,
                           Call(pipeline_, [](v1::Op& op) { op.mutable_list_published(); }));
  std::vector<PublishedName> names;
  for (const v1::PublishedName& entry : result.names())
    names.push_back({entry.name(), entry.generation(), entry.stored_bytes()});
  return names;
}

}  // namespace linalgd
