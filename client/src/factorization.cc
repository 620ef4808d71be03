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
                          solve.set_adjoint(options.adjoint);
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
  LINALGD_ASSIGN_OR_RETURN(Array log, dtype().is_complex() ? Map(MapKind::kReal, *both.Index(0, 1))
                                                           : both.Index(0, 1)->Copy());
  return SignAndLog{std::move(sign), std::move(log)};
}

absl::StatusOr<Array> Factorization::Rcond() const {
  return Access::Create(pipeline_, "rcond", RcondResult(type_), [&](v1::Op& op, uint64_t handle) {
    SetHandles(handle_, handle, op.mutable_rcond());
  });
}

absl::StatusOr<Factorization> Factorization::Update(const ArrayView& v,
                                                    std::optional<bool> vectors) const {
  return Change(v, {.vectors = vectors});
}

absl::StatusOr<Factorization> Factorization::Downdate(const ArrayView& v,
                                                      std::optional<bool> vectors) const {
  return Change(v, {.vectors = vectors, .downdate = true});
}

absl::StatusOr<Factorization> Factorization::Change(const ArrayView& v,
                                                    const UpdateOptions& options) const {
  const char* const name = options.downdate ? "downdate" : "update";
  LINALGD_RETURN_IF_ERROR(
      WithContext(name, Access::CheckSession("v", Access::PipelineOf(v), pipeline_)));
  absl::StatusOr<FactorizationType> type = UpdateResult(type_, Access::TypeOf(v), options);
  LINALGD_RETURN_IF_ERROR(WithContext(name, type.status()));
  uint64_t handle = 0;
  LINALGD_RETURN_IF_ERROR(internal::Enqueue(pipeline_, [&](v1::Op& op) {
    v1::UpdateOp& update = *op.mutable_update();
    update.set_factorization(handle_);
    Access::Describe(v, *update.mutable_v());
    if (options.vectors) update.set_vectors(*options.vectors);
    update.set_downdate(options.downdate);
    update.set_new_handle(handle = pipeline_->NewHandle());
  }));
  return Access::AdoptFactorization(pipeline_, handle, *std::move(type));
}

absl::StatusOr<Factorization> Factorization::Append(const ArrayView& columns,
                                                    const ArrayView& corner) const {
  LINALGD_RETURN_IF_ERROR(WithContext(
      "append", Access::CheckSession("columns", Access::PipelineOf(columns), pipeline_)));
  LINALGD_RETURN_IF_ERROR(
      WithContext("append", Access::CheckSession("corner", Access::PipelineOf(corner), pipeline_)));
  absl::StatusOr<FactorizationType> type =
      AppendResult(type_, Access::TypeOf(columns), Access::TypeOf(corner));
  LINALGD_RETURN_IF_ERROR(WithContext("append", type.status()));
  uint64_t handle = 0;
  LINALGD_RETURN_IF_ERROR(internal::Enqueue(pipeline_, [&](v1::Op& op) {
    v1::AppendOp& append = *op.mutable_append();
    append.set_factorization(handle_);
    Access::Describe(columns, *append.mutable_columns());
    Access::Describe(corner, *append.mutable_corner());
    append.set_new_handle(handle = pipeline_->NewHandle());
  }));
  return Access::AdoptFactorization(pipeline_, handle, *std::move(type));
}

}  // namespace linalgd
