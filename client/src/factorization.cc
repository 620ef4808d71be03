#include "linalgd/factorization.h"

#include <utility>

#include "client/src/access.h"
#include "core/array/status_macros.h"
#include "proto/convert.h"

namespace linalgd {
namespace {

using internal::Access;

// Sets the fields that all ops on a factorization have.
template <typename FactorizationOp>
FactorizationOp& SetHandles(uint64_t factorization, uint64_t result, FactorizationOp* op) {
  op->set_factorization(factorization);
  op->mutable_output()->set_new_handle(result);
  return *op;
}

}  // namespace

absl::StatusOr<std::vector<int32_t>> Factorization::Info() const {
  LINALGD_ASSIGN_OR_RETURN(const Array remote,
                           Access::Create(pipeline_, "info", ArrayType{DType::kI32, type_.batch()},
                                          [&](v1::Op& op, uint64_t handle) {
                                            SetHandles(handle_, handle, op.mutable_info());
                                          }));
  LINALGD_ASSIGN_OR_RETURN(const HostArray info, remote.Read());
  return std::vector(info.values<int32_t>().begin(), info.values<int32_t>().end());
}

absl::StatusOr<Array> Factorization::Solve(const ArrayView& b, const SolveOptions& options) const {
  LINALGD_RETURN_IF_ERROR(
      WithContext("solve", Access::CheckSession("b", Access::PipelineOf(b), pipeline_)));
  return Access::Create(pipeline_, "solve", SolveResult(type_, Access::TypeOf(b), options),
                        [&](v1::Op& op, uint64_t handle) {
                          v1::SolveOp& solve = SetHandles(handle_, handle, op.mutable_solve());
                          Access::Describe(b, *solve.mutable_b());
                          if (options.vectors) solve.set_vectors(*options.vectors);
                          if (options.factor) solve.set_factor(wire::ToWire(*options.factor));
                          solve.set_transpose(options.transpose);
                          solve.set_allow_failed(options.allow_failed);
                        });
}

absl::StatusOr<Array> Factorization::Extract(Part part, bool allow_failed) const {
  return Access::Create(
      pipeline_, "extract", ExtractResult(type_, part), [&](v1::Op& op, uint64_t handle) {
        v1::ExtractOp& extract = SetHandles(handle_, handle, op.mutable_extract());
        extract.set_part(wire::ToWire(part));
        extract.set_allow_failed(allow_failed);
      });
}

absl::StatusOr<Factorization::SignAndLog> Factorization::Logdet(bool allow_failed) const {
  LINALGD_ASSIGN_OR_RETURN(
      const Array both,
      Access::Create(pipeline_, "logdet", LogdetResult(type_), [&](v1::Op& op, uint64_t handle) {
        SetHandles(handle_, handle, op.mutable_logdet()).set_allow_failed(allow_failed);
      }));
  LINALGD_ASSIGN_OR_RETURN(Array sign, both.Index(0, 0)->Copy());
  LINALGD_ASSIGN_OR_RETURN(Array log, both.Index(0, 1)->Copy());
  return SignAndLog{std::move(sign), std::move(log)};
}

absl::StatusOr<Array> Factorization::Rcond() const {
  return Access::Create(pipeline_, "rcond", RcondResult(type_), [&](v1::Op& op, uint64_t handle) {
    SetHandles(handle_, handle, op.mutable_rcond());
  });
}

}  // namespace linalgd
