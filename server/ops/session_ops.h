// The ops that act on the session itself.
// bind.h has the contract of Bind and Run.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"

namespace linalgd::server {

struct BoundFree {
  absl::Span<const uint64_t> handles;
};
absl::StatusOr<BoundFree> Bind(const BindContext& context, const v1::FreeOp& op);
absl::Status Run(RunContext& context, const BoundFree& op, v1::Result& result);

struct BoundSynchronize {};
absl::StatusOr<BoundSynchronize> Bind(const BindContext& context, const v1::SynchronizeOp& op);
absl::Status Run(RunContext& context, const BoundSynchronize& op, v1::Result& result);

// Running it does nothing: Session acts on it, since it keeps the state of the op stream.
struct BoundAcknowledgeError {};
absl::StatusOr<BoundAcknowledgeError> Bind(const BindContext& context,
                                           const v1::AcknowledgeErrorOp& op);
absl::Status Run(RunContext& context, const BoundAcknowledgeError& op, v1::Result& result);

}  // namespace linalgd::server
