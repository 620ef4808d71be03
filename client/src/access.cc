#include "client/src/access.h"

#include <utility>

#include "core/array/status_macros.h"
#include "proto/convert.h"

namespace linalgd::internal {
namespace {

absl::Status CheckAlive(const std::shared_ptr<Pipeline>& pipeline) {
  return pipeline ? absl::OkStatus() : FailedPrecondition("this object was moved from");
}

}  // namespace

Owner::Owner(std::shared_ptr<Pipeline> pipeline, uint64_t handle)
    : pipeline_(std::move(pipeline)), handle_(handle) {}

Owner& Owner::operator=(Owner&& other) noexcept {
  Owner taken(std::move(other));
  std::swap(pipeline_, taken.pipeline_);
  std::swap(handle_, taken.handle_);
  return *this;
}

Owner::~Owner() {
  if (pipeline_) pipeline_->Free(handle_);
}

absl::Status Access::CheckSession(const char* name, const std::shared_ptr<Pipeline>& own,
                                  const std::shared_ptr<Pipeline>& pipeline) {
  LINALGD_RETURN_IF_ERROR(WithContext(name, CheckAlive(own)));
  if (own == pipeline) return absl::OkStatus();
  return NotFound(name, " belongs to another session; publish it there and attach it here");
}

void Access::Describe(const ArrayView& view, v1::View& message) {
  message.set_handle(view.handle_);
  wire::ToWire(view.layout_, *message.mutable_layout());
}

Array Access::AdoptArray(const std::shared_ptr<Pipeline>& pipeline, uint64_t handle,
                         const ArrayType& type) {
  ArrayView whole;
  whole.pipeline_ = pipeline;
  whole.handle_ = handle;
  whole.capacity_ = ElementCount(type.shape);
  whole.dtype_ = type.dtype;
  whole.layout_ = Layout::Contiguous(type.shape);
  return {std::move(whole), Owner(pipeline, handle)};
}

Factorization Access::AdoptFactorization(const std::shared_ptr<Pipeline>& pipeline, uint64_t handle,
                                         FactorizationType type) {
  Factorization f;
  f.pipeline_ = pipeline;
  f.handle_ = handle;
  f.type_ = std::move(type);
  f.owner_ = Owner(pipeline, handle);
  return f;
}

Program Access::AdoptProgram(const std::shared_ptr<Pipeline>& pipeline, uint64_t handle,
                             std::vector<ArrayType> results) {
  Program program;
  program.pipeline_ = pipeline;
  program.handle_ = handle;
  program.results_ = std::move(results);
  program.owner_ = Owner(pipeline, handle);
  return program;
}

absl::StatusOr<Array> Access::Create(const std::shared_ptr<Pipeline>& pipeline, const char* name,
                                     const absl::StatusOr<ArrayType>& type,
                                     absl::FunctionRef<void(v1::Op&, uint64_t)> build) {
  LINALGD_RETURN_IF_ERROR(WithContext(name, type.status()));
  uint64_t handle = 0;
  LINALGD_RETURN_IF_ERROR(
      Enqueue(pipeline, [&](v1::Op& op) { build(op, handle = pipeline->NewHandle()); }));
  return AdoptArray(pipeline, handle, *type);
}

absl::Status Enqueue(const std::shared_ptr<Pipeline>& pipeline, Pipeline::Build build) {
  LINALGD_RETURN_IF_ERROR(CheckAlive(pipeline));
  return pipeline->Enqueue(build);
}

absl::StatusOr<v1::Result> Call(const std::shared_ptr<Pipeline>& pipeline, Pipeline::Build build) {
  LINALGD_RETURN_IF_ERROR(CheckAlive(pipeline));
  return pipeline->Call(build);
}

void SetTensor(const HostArray& array, v1::Tensor& tensor) {
  wire::SetType({array.dtype(), array.shape()}, tensor);
  tensor.mutable_data()->assign(reinterpret_cast<const char*>(array.bytes().data()),
                                array.bytes().size());
}

}  // namespace linalgd::internal
