// The ops that make or use a factorization.
// bind.h has the contract of Bind and Run.
#pragma once

#include "absl/status/statusor.h"
#include "core/linalg/factorization.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"
#include "server/ops/input.h"
#include "server/ops/output.h"

namespace linalgd::server {

// A status of the core, with its reason if it is about matrices that did not factorize.
absl::Status WithFailureReason(const absl::Status& status);

struct BoundFactorize {
  Input a;
  FactorizeOptions options;
  FactorizationType type;
  NewHandle target;
};
absl::StatusOr<BoundFactorize> Bind(const BindContext& context, const v1::FactorizeOp& op);
absl::Status Run(RunContext& context, const BoundFactorize& op, v1::Result& result);

struct BoundInfo {
  const core::Factorization* factorization;
  Output output;
};
absl::StatusOr<BoundInfo> Bind(const BindContext& context, const v1::InfoOp& op);
absl::Status Run(RunContext& context, const BoundInfo& op, v1::Result& result);

struct BoundSolve {
  const core::Factorization* factorization;
  Input b;
  SolveOptions options;
  Output output;
};
absl::StatusOr<BoundSolve> Bind(const BindContext& context, const v1::SolveOp& op);
absl::Status Run(RunContext& context, const BoundSolve& op, v1::Result& result);

struct BoundExtract {
  const core::Factorization* factorization;
  Part part;
  bool allow_failed;
  Output output;
};
absl::StatusOr<BoundExtract> Bind(const BindContext& context, const v1::ExtractOp& op);
absl::Status Run(RunContext& context, const BoundExtract& op, v1::Result& result);

struct BoundLogdet {
  const core::Factorization* factorization;
  bool allow_failed;
  Output output;
};
absl::StatusOr<BoundLogdet> Bind(const BindContext& context, const v1::LogdetOp& op);
absl::Status Run(RunContext& context, const BoundLogdet& op, v1::Result& result);

struct BoundRcond {
  const core::Factorization* factorization;
  Output output;
};
absl::StatusOr<BoundRcond> Bind(const BindContext& context, const v1::RcondOp& op);
absl::Status Run(RunContext& context, const BoundRcond& op, v1::Result& result);

}  // namespace linalgd::server
