#include "server/objects/object.h"

#include <cstdlib>
#include <utility>

#include "core/array/status_macros.h"
#include "proto/convert.h"
#include "server/objects/program.h"

namespace linalgd::server {
namespace {

const char* Name(Object::Kind kind) {
  switch (kind) {
    case Object::Kind::kBuffer:
      return "buffer";
    case Object::Kind::kFactorization:
      return "factorization";
    case Object::Kind::kProgram:
      return "program";
  }
  std::abort();
}

}  // namespace

absl::Status CheckKind(const char* name, uint64_t handle, Object::Kind actual,
                       Object::Kind needed) {
  if (actual == needed) return absl::OkStatus();
  return InvalidArgument(name, " must be a ", Name(needed), ", but handle ", handle, " is a ",
                         Name(actual));
}

void Describe(const FactorizationType& type, v1::Object& description) {
  wire::SetType(type.input, description);
  description.set_method(wire::ToWire(type.method));
  description.set_values_only(type.values_only);
}

void Describe(const Object& object, v1::Object& description) {
  switch (object.kind()) {
    case Object::Kind::kBuffer:
      return wire::SetType(object.buffer->type(), description);
    case Object::Kind::kFactorization:
      return Describe(object.factorization->type(), description);
    case Object::Kind::kProgram:
      *description.mutable_program() = object.program->recipe->signature;
  }
}

absl::StatusOr<Object> CopyOver(const Object& object, const core::Bridge& bridge) {
  switch (object.kind()) {
    case Object::Kind::kBuffer: {
      LINALGD_ASSIGN_OR_RETURN(core::Buffer buffer, object.buffer->CopyOver(bridge));
      return Object{.buffer = std::make_shared<core::Buffer>(std::move(buffer))};
    }
    case Object::Kind::kFactorization: {
      LINALGD_ASSIGN_OR_RETURN(auto factorization, object.factorization->CopyOver(bridge));
      return Object{.factorization = std::move(factorization)};
    }
    case Object::Kind::kProgram: {
      auto program = std::make_shared<Program>(*object.program);
      for (auto& [handle, held] : program->held) {
        LINALGD_ASSIGN_OR_RETURN(held, CopyOver(held, bridge));
      }
      return Object{.program = std::move(program)};
    }
  }
  std::abort();
}

}  // namespace linalgd::server
