#pragma once

#include "absl/status/statusor.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"

namespace linalgd::server {

struct BoundUpdate {};
inline absl::StatusOr<BoundUpdate> Bind(const BindContext&, const v1::UpdateOp&) {
  return absl::UnimplementedError("this server lacks the op");
}
inline absl::Status Run(RunContext&, const BoundUpdate&, v1::Result&) {
  return absl::UnimplementedError("this server lacks the op");
}

struct BoundAppend {};
inline absl::StatusOr<BoundAppend> Bind(const BindContext&, const v1::AppendOp&) {
  return absl::UnimplementedError("this server lacks the op");
}
inline absl::Status Run(RunContext&, const BoundAppend&, v1::Result&) {
  return absl::UnimplementedError("this server lacks the op");
}

}  // namespace linalgd::server
