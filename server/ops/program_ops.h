#pragma once

#include "absl/status/statusor.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"

namespace linalgd::server {

struct BoundCreateProgram {};
inline absl::StatusOr<BoundCreateProgram> Bind(const BindContext&, const v1::CreateProgramOp&) {
  return absl::UnimplementedError("this server lacks the op");
}
inline absl::Status Run(RunContext&, const BoundCreateProgram&, v1::Result&) {
  return absl::UnimplementedError("this server lacks the op");
}

struct BoundCall {};
inline absl::StatusOr<BoundCall> Bind(const BindContext&, const v1::CallOp&) {
  return absl::UnimplementedError("this server lacks the op");
}
inline absl::Status Run(RunContext&, const BoundCall&, v1::Result&) {
  return absl::UnimplementedError("this server lacks the op");
}

}  // namespace linalgd::server
