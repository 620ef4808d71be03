// The table of ops. Each has two halves, which are overloads of two functions:
//
//   Bind  resolves the handles and checks the shapes, the limits and the output. It changes nothing
//         and touches no device. It gives a plain struct, the bound op, in which `output.type` (or
//         `type`, for a factorization) is the type of the result.
//   Run   queues the bound op's work and fills in the result. It fails only for what binding cannot
//         know, such as a lack of memory, a matrix that did not factorize or a fault of the device.
//
// A bound op points into its message and at objects of the handle table, and owns neither.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "core/array/status_macros.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/array_ops.h"
#include "server/ops/context.h"
#include "server/ops/factorization_ops.h"
#include "server/ops/index_ops.h"
#include "server/ops/program_ops.h"
#include "server/ops/session_ops.h"
#include "server/ops/sharing_ops.h"
#include "server/ops/transfer_ops.h"
#include "server/ops/update_ops.h"

namespace linalgd::server {

// Binds `op` and returns visit(bound op), or else the refusal.
template <typename Visitor>
absl::Status BindAndVisit(const BindContext& context, const v1::Op& op, const Visitor& visit) {
  const auto bind = [&](const auto& message) -> absl::Status {
    auto bound = Bind(context, message);
    return bound.ok() ? visit(*std::move(bound)) : bound.status();
  };
  // No default, so that an op without a case does not compile.
  switch (op.kind_case()) {
    case v1::Op::kCreateBuffer:
      return bind(op.create_buffer());
    case v1::Op::kFill:
      return bind(op.fill());
    case v1::Op::kScal:
      return bind(op.scal());
    case v1::Op::kCopy:
      return bind(op.copy());
    case v1::Op::kMap:
      return bind(op.map());
    case v1::Op::kReduce:
      return bind(op.reduce());
    case v1::Op::kMean:
      return bind(op.mean());
    case v1::Op::kMatmul:
      return bind(op.matmul());
    case v1::Op::kScan:
      return bind(op.scan());
    case v1::Op::kSort:
      return bind(op.sort());
    case v1::Op::kSearch:
      return bind(op.search());
    case v1::Op::kTake:
      return bind(op.take());
    case v1::Op::kPut:
      return bind(op.put());
    case v1::Op::kCompress:
      return bind(op.compress());
    case v1::Op::kRandom:
      return bind(op.random());
    case v1::Op::kFactorize:
      return bind(op.factorize());
    case v1::Op::kInfo:
      return bind(op.info());
    case v1::Op::kSolve:
      return bind(op.solve());
    case v1::Op::kExtract:
      return bind(op.extract());
    case v1::Op::kLogdet:
      return bind(op.logdet());
    case v1::Op::kRcond:
      return bind(op.rcond());
    case v1::Op::kUpdate:
      return bind(op.update());
    case v1::Op::kAppend:
      return bind(op.append());
    case v1::Op::kCreateProgram:
      return bind(op.create_program());
    case v1::Op::kCall:
      return bind(op.call());
    case v1::Op::kBeginWrite:
      return bind(op.begin_write());
    case v1::Op::kBeginRead:
      return bind(op.begin_read());
    case v1::Op::kEndTransfer:
      return bind(op.end_transfer());
    case v1::Op::kPublish:
      return bind(op.publish());
    case v1::Op::kAttach:
      return bind(op.attach());
    case v1::Op::kUnpublish:
      return bind(op.unpublish());
    case v1::Op::kListPublished:
      return bind(op.list_published());
    case v1::Op::kFree:
      return bind(op.free());
    case v1::Op::kSynchronize:
      return bind(op.synchronize());
    case v1::Op::kAcknowledgeError:
      return bind(op.acknowledge_error());
    case v1::Op::KIND_NOT_SET:
      break;
  }
  return InvalidArgument("the op is empty, or of a kind that is newer than this server");
}

}  // namespace linalgd::server
