// The ops that the core computes: each resolves its arguments, makes one call and delivers.

#include <optional>
#include <utility>

#include "core/array/status_macros.h"
#include "core/ops/array_ops.h"
#include "proto/convert.h"
#include "server/ops/executor.h"

namespace linalgd::server {
namespace {

template <typename T>
std::optional<T> If(bool present, T value) {
  return present ? std::optional(std::move(value)) : std::nullopt;
}

// The core's only precondition is that the matrices did factorize.
absl::StatusOr<core::Buffer> BlameFactorization(absl::StatusOr<core::Buffer> value) {
  if (!absl::IsFailedPrecondition(value.status())) return value;
  return wire::WithReason(v1::REASON_FAILED_FACTORIZATION, value.status());
}

}  // namespace

absl::Status Executor::Run(const v1::CreateBufferOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, wire::TypeOf(op));
  LINALGD_ASSIGN_OR_RETURN(core::Buffer buffer, core::Buffer::Zeros(*stream_, type));
  return Keep({std::make_shared<core::Buffer>(std::move(buffer))}, op.new_handle(), result);
}

absl::Status Executor::Run(const v1::FreeOp& op) {
  absl::Status status;
  for (const uint64_t handle : op.handles()) {
    // What is shared is freed in the order of another stream, so this one must be done with it.
    if (handles_.IsShared(handle)) status.Update(Synchronize());
    handles_.Erase(handle);
  }
  return status;
}

absl::Status Executor::Run(const v1::FillOp& op) {
  LINALGD_ASSIGN_OR_RETURN(const Scalar value, wire::FromWire(op.value()));
  return Overwrite("x", op.x(),
                   [&](const core::MutableView& x) { return core::Fill(*stream_, x, value); });
}

absl::Status Executor::Run(const v1::ScalOp& op) {
  if (!op.has_alpha()) return InvalidArgument("alpha is missing");
  LINALGD_RETURN_IF_ERROR(handles_.Readable("x", op.x()).status());
  LINALGD_ASSIGN_OR_RETURN(const core::MutableView x, handles_.Writable("x", op.x()));
  return core::Scal(*stream_, x, op.alpha());
}

absl::Status Executor::Run(const v1::MeanOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const Input x, Resolve("x", op.x()));
  return Deliver(core::Reduce(*stream_, ReduceKind::kMean, x.view, If(op.has_axis(), op.axis())),
                 op.output(), result);
}

absl::Status Executor::Run(const v1::ReduceOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const ReduceKind kind, wire::FromWire(op.kind()));
  LINALGD_ASSIGN_OR_RETURN(const Input x, Resolve("x", op.x()));
  return Deliver(core::Reduce(*stream_, kind, x.view, If(op.has_axis(), op.axis())), op.output(),
                 result);
}

absl::Status Executor::Run(const v1::CopyOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(Input source, Resolve("source", op.source()));
  DType dtype = source.view.dtype;
  const bool names_dtype = op.dtype() != v1::DATA_TYPE_UNSPECIFIED;
  if (names_dtype) {
    LINALGD_ASSIGN_OR_RETURN(
        dtype, wire::FromWire(op.dtype(), op.dtype() == v1::DATA_TYPE_OPAQUE ? dtype.size() : 0));
  }
  if (op.output().has_view()) {
    return Overwrite("output", op.output().view(), [&](const core::MutableView& target) {
      if (names_dtype && dtype != target.dtype) {
        return InvalidArgument("dtype is ", dtype.name(), ", but output is ", target.dtype.name());
      }
      return core::Copy(*stream_, source.view, target);
    });
  }
  if (dtype == source.view.dtype) {
    if (source.upload) return Deliver(*std::move(source.upload), op.output(), result);
    if (!op.output().has_new_handle()) return SendBack(source.view, op.output().encoding(), result);
  }
  return Deliver(core::Clone(*stream_, source.view, dtype), op.output(), result);
}

absl::Status Executor::Run(const v1::MapOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const MapKind kind, wire::FromWire(op.kind()));
  LINALGD_ASSIGN_OR_RETURN(const Input a, Resolve("a", op.a()));
  LINALGD_ASSIGN_OR_RETURN(const Input b, op.has_b() ? Resolve("b", op.b()) : Input{});
  const std::optional<core::View> second = If(op.has_b(), b.view);
  if (!op.output().has_view()) {
    return Deliver(core::Map(*stream_, kind, a.view, second), op.output(), result);
  }
  return Overwrite("output", op.output().view(), [&](const core::MutableView& target) {
    return core::MapInto(*stream_, kind, a.view, second, target);
  });
}

absl::Status Executor::Run(const v1::MatmulOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const Input a, Resolve("a", op.a()));
  LINALGD_ASSIGN_OR_RETURN(const Input b, Resolve("b", op.b()));
  return Deliver(core::Matmul(*stream_, a.view, b.view), op.output(), result);
}

absl::Status Executor::Run(const v1::FactorizeOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const Method method, wire::FromWire(op.method()));
  LINALGD_ASSIGN_OR_RETURN(const Input a, Resolve("a", op.a()));
  const FactorizeOptions options{If(op.has_tolerance(), op.tolerance())};
  LINALGD_ASSIGN_OR_RETURN(auto f, core::Factorization::Compute(*stream_, method, a.view, options));
  return Keep({.factorization = std::move(f)}, op.new_handle(), result);
}

absl::Status Executor::Run(const v1::InfoOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, handles_.Factorization(op.factorization()));
  return Deliver(core::Clone(*stream_, f->Info()), op.output(), result);
}

absl::Status Executor::Run(const v1::SolveOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, handles_.Factorization(op.factorization()));
  SolveOptions options{.vectors = If(op.has_vectors(), op.vectors()),
                       .transpose = op.transpose(),
                       .allow_failed = op.allow_failed()};
  if (op.factor() != v1::PART_UNSPECIFIED) {
    LINALGD_ASSIGN_OR_RETURN(options.factor, wire::FromWire(op.factor()));
  }
  LINALGD_ASSIGN_OR_RETURN(const Input b, Resolve("b", op.b()));
  return Deliver(BlameFactorization(f->Solve(*stream_, b.view, options)), op.output(), result);
}

absl::Status Executor::Run(const v1::ExtractOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, handles_.Factorization(op.factorization()));
  LINALGD_ASSIGN_OR_RETURN(const Part part, wire::FromWire(op.part()));
  return Deliver(BlameFactorization(f->Extract(*stream_, part, op.allow_failed())), op.output(),
                 result);
}

absl::Status Executor::Run(const v1::LogdetOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, handles_.Factorization(op.factorization()));
  return Deliver(BlameFactorization(f->Logdet(*stream_, op.allow_failed())), op.output(), result);
}

absl::Status Executor::Run(const v1::RcondOp& op, v1::Result& result) {
  LINALGD_ASSIGN_OR_RETURN(const auto* f, handles_.Factorization(op.factorization()));
  return Deliver(f->Rcond(*stream_), op.output(), result);
}

}  // namespace linalgd::server
