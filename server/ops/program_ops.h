// The ops that record and call a program.
// bind.h has the contract of Bind and Run.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "linalgd/v1/ops.pb.h"
#include "server/objects/program.h"
#include "server/objects/program_budget.h"
#include "server/ops/context.h"
#include "server/ops/input.h"
#include "server/ops/output.h"

namespace linalgd::server {

struct BoundCreateProgram {
  HostMemoryCharge charge;
  Program checked;  // With one step for each op: the passes are yet to come.
  NewHandle target;
};
absl::StatusOr<BoundCreateProgram> Bind(const BindContext& context, const v1::CreateProgramOp& op);
absl::Status Run(RunContext& context, const BoundCreateProgram& op, v1::Result& result);

struct BoundCall {
  // An array or a factorization.
  struct Argument {
    Input array;
    const core::Factorization* factorization = nullptr;
    core::MutableView written;  // The array, if the program writes to it.
  };

  uint64_t handle = 0;  // Of the program.
  std::shared_ptr<const Program> program;
  std::vector<Argument> arguments;
  std::vector<Output> outputs;
  absl::Span<const uint64_t> random_positions;
};
absl::StatusOr<BoundCall> Bind(const BindContext& context, const v1::CallOp& op);
// Passes each step or segment through RunContext::Admit, so the call as a whole must not be.
absl::Status Run(RunContext& context, const BoundCall& op, v1::Result& result);

// Refuses a program that holds an array whose upload was cut short.
absl::Status CheckHeld(const BindContext& context, const Program& program);

// A program of the tenant of `catalog`, without a session: from the source and the held objects of
// one that was published. Both are checked like a client's.
absl::StatusOr<Object> RestoreProgram(const v1::CreateProgramOp& source,
                                      const std::map<uint64_t, Object>& held, Catalog& catalog);

}  // namespace linalgd::server
