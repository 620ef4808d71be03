// The ops that scan, order, select and draw elements.
// bind.h has the contract of Bind and Run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/array/index_rules.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"
#include "server/ops/input.h"
#include "server/ops/output.h"

namespace linalgd::server {

struct BoundScan {
  ReduceKind kind;
  Input x;
  int64_t axis;
  Output output;
};
absl::StatusOr<BoundScan> Bind(const BindContext& context, const v1::ScanOp& op);
absl::Status Run(RunContext& context, const BoundScan& op, v1::Result& result);

struct BoundSort {
  Input x;
  int64_t axis;
  SortOptions options;
  Output output;
};
absl::StatusOr<BoundSort> Bind(const BindContext& context, const v1::SortOp& op);
absl::Status Run(RunContext& context, const BoundSort& op, v1::Result& result);

struct BoundSearch {
  Input sorted;
  Input values;
  bool right;
  Output output;
};
absl::StatusOr<BoundSearch> Bind(const BindContext& context, const v1::SearchOp& op);
absl::Status Run(RunContext& context, const BoundSearch& op, v1::Result& result);

struct BoundTake {
  Input x;
  std::vector<Input> indices;
  Output output;
};
absl::StatusOr<BoundTake> Bind(const BindContext& context, const v1::TakeOp& op);
absl::Status Run(RunContext& context, const BoundTake& op, v1::Result& result);

struct BoundPut {
  core::MutableView x;
  std::vector<Input> indices;
  Input values;
};
absl::StatusOr<BoundPut> Bind(const BindContext& context, const v1::PutOp& op);
absl::Status Run(RunContext& context, const BoundPut& op, v1::Result& result);

struct BoundCompress {
  Input mask;
  std::optional<Input> x;
  Output output;
};
absl::StatusOr<BoundCompress> Bind(const BindContext& context, const v1::CompressOp& op);
absl::Status Run(RunContext& context, const BoundCompress& op, v1::Result& result);

struct BoundRandom {
  Distribution distribution;
  RandomOptions options;
  Output output;
  const uint64_t* skip = nullptr;  // As in core::RandomDraw.
};
absl::StatusOr<BoundRandom> Bind(const BindContext& context, const v1::RandomOp& op);
absl::Status Run(RunContext& context, const BoundRandom& op, v1::Result& result);

}  // namespace linalgd::server
