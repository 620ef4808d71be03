#pragma once

#include "absl/status/statusor.h"
#include "linalgd/v1/ops.pb.h"
#include "server/objects/program.h"
#include "server/ops/context.h"

namespace linalgd::server {

// Of a program. Frees count as ops.
inline constexpr int kMaxProgramOps = 1 << 16;
inline constexpr int kMaxParameters = 1024;
inline constexpr int kMaxResults = 1024;
// In the flops of work.h: ten times the limit of one op.
inline constexpr double kMaxProgramWork = 10 * kMaxFlopsPerOp;

absl::Status CheckCounts(const v1::CreateProgramOp& source);

// Checks a program of such counts by binding each of its ops, and notes what they read and write.
// So any op that gives an array or a factorization, or writes to `x`, can be recorded with no code
// of its own.
absl::StatusOr<Program> Record(const BindContext& context, const v1::CreateProgramOp& source);

// `status`, which is a failure of op `place` of `source`, with that said and its reason kept.
absl::Status BlameOp(const v1::CreateProgramOp& source, int place, const absl::Status& status);

}  // namespace linalgd::server
