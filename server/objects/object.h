#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/linalg/factorization.h"
#include "core/runtime/buffer.h"
#include "linalgd/v1/types.pb.h"

namespace linalgd::server {

struct Program;

// What a handle or a published key stands for. Exactly one of the three is set.
struct Object {
  enum class Kind { kBuffer, kFactorization, kProgram };

  Kind kind() const {
    if (buffer) return Kind::kBuffer;
    return factorization ? Kind::kFactorization : Kind::kProgram;
  }
  // The one that is set.
  std::shared_ptr<const void> owner() const {
    if (buffer) return buffer;
    if (factorization) return factorization;
    return program;
  }

  std::shared_ptr<const core::Buffer> buffer;
  std::shared_ptr<const core::Factorization> factorization;
  std::shared_ptr<const Program> program;
};

// Refuses `handle`, which is of the `actual` kind, where the field `name` needs another.
absl::Status CheckKind(const char* name, uint64_t handle, Object::Kind actual, Object::Kind needed);

// Fills in all but the handle and the key.
void Describe(const Object& object, v1::Object& description);
void Describe(const FactorizationType& type, v1::Object& description);

// The same object on another device. It must be fully computed.
absl::StatusOr<Object> CopyOver(const Object& object, const core::Bridge& bridge);

}  // namespace linalgd::server
