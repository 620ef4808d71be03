// The ops that make a new Cholesky factorization from an old one.
// bind.h has the contract of Bind and Run.
#pragma once

#include "absl/status/statusor.h"
#include "core/linalg/factorization.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"
#include "server/ops/input.h"
#include "server/ops/output.h"

namespace linalgd::server {

struct BoundUpdate {
  const core::Factorization* factorization;
  Input v;
  UpdateOptions options;
  FactorizationType type;
  NewHandle target;
};
absl::StatusOr<BoundUpdate> Bind(const BindContext& context, const v1::UpdateOp& op);
absl::Status Run(RunContext& context, const BoundUpdate& op, v1::Result& result);

struct BoundAppend {
  const core::Factorization* factorization;
  Input columns;
  Input corner;
  FactorizationType type;
  NewHandle target;
};
absl::StatusOr<BoundAppend> Bind(const BindContext& context, const v1::AppendOp& op);
absl::Status Run(RunContext& context, const BoundAppend& op, v1::Result& result);

}  // namespace linalgd::server
