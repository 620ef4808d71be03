// The ops that make, change and combine arrays.
// bind.h has the contract of Bind and Run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/array/op_kinds.h"
#include "core/array/scalar.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"
#include "server/ops/input.h"
#include "server/ops/output.h"

namespace linalgd::server {

struct BoundCreateBuffer {
  Output output;
};
absl::StatusOr<BoundCreateBuffer> Bind(const BindContext& context, const v1::CreateBufferOp& op);
absl::Status Run(RunContext& context, const BoundCreateBuffer& op, v1::Result& result);

struct BoundFill {
  TargetView x;
  Scalar value;
};
absl::StatusOr<BoundFill> Bind(const BindContext& context, const v1::FillOp& op);
absl::Status Run(RunContext& context, const BoundFill& op, v1::Result& result);

struct BoundScal {
  core::MutableView x;
  double alpha;
};
absl::StatusOr<BoundScal> Bind(const BindContext& context, const v1::ScalOp& op);
absl::Status Run(RunContext& context, const BoundScal& op, v1::Result& result);

struct BoundCopy {
  Input source;
  Output output;
};
absl::StatusOr<BoundCopy> Bind(const BindContext& context, const v1::CopyOp& op);
absl::Status Run(RunContext& context, const BoundCopy& op, v1::Result& result);

struct BoundMap {
  MapKind kind;
  std::vector<Input> operands;
  std::optional<DType> cast;
  Output output;
};
absl::StatusOr<BoundMap> Bind(const BindContext& context, const v1::MapOp& op);
absl::Status Run(RunContext& context, const BoundMap& op, v1::Result& result);

struct BoundReduce {
  ReduceKind kind;
  Input x;
  Shape axes;  // None means all.
  Output output;
};
absl::StatusOr<BoundReduce> Bind(const BindContext& context, const v1::ReduceOp& op);
absl::StatusOr<BoundReduce> Bind(const BindContext& context, const v1::MeanOp& op);
absl::Status Run(RunContext& context, const BoundReduce& op, v1::Result& result);

struct BoundMatmul {
  Input a;
  Input b;
  Output output;
};
absl::StatusOr<BoundMatmul> Bind(const BindContext& context, const v1::MatmulOp& op);
absl::Status Run(RunContext& context, const BoundMatmul& op, v1::Result& result);

}  // namespace linalgd::server
