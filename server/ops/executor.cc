#include "server/ops/executor.h"

#include <new>
#include <string>
#include <utility>

#include "core/array/status_macros.h"
#include "core/ops/array_ops.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace linalgd::server {

Executor::~Executor() {
  window_.Close();
  // What is shared is freed in the order of another stream, so this one must be done with it.
  stream_->Synchronize().IgnoreError();
}

absl::Status Executor::Execute(const v1::Op& op, v1::Result& result) {
  const Meter::Clock::time_point start = Meter::Clock::now();
  absl::Status status = Attempt(op, result);
  meter_.CountOp(op.kind_case(), status.code(), Meter::Clock::now() - start);
  return status;
}

absl::Status Executor::Attempt(const v1::Op& op, v1::Result& result) {
  // An upload that this cuts short is reported when its buffer is used.
  if (transfer_ && !op.has_end_transfer()) EndTransfer().IgnoreError();
  if (++queued_ops_ > kMaxQueuedOps && !op.has_free()) LINALGD_RETURN_IF_ERROR(Synchronize());
  try {
    return Dispatch(op, result);
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("the server's host is out of memory");
  }
}

absl::Status Executor::Synchronize() {
  queued_ops_ = 0;
  return stream_->Synchronize();
}

absl::Status Executor::Dispatch(const v1::Op& op, v1::Result& result) {
  switch (op.kind_case()) {
    case v1::Op::kCreateBuffer:
      return Run(op.create_buffer(), result);
    case v1::Op::kFree:
      return Run(op.free());
    case v1::Op::kFill:
      return Run(op.fill());
    case v1::Op::kScal:
      return Run(op.scal());
    case v1::Op::kMean:
      return Run(op.mean(), result);
    case v1::Op::kCopy:
      return Run(op.copy(), result);
    case v1::Op::kMap:
      return Run(op.map(), result);
    case v1::Op::kReduce:
      return Run(op.reduce(), result);
    case v1::Op::kMatmul:
      return Run(op.matmul(), result);
    case v1::Op::kFactorize:
      return Run(op.factorize(), result);
    case v1::Op::kInfo:
      return Run(op.info(), result);
    case v1::Op::kSolve:
      return Run(op.solve(), result);
    case v1::Op::kExtract:
      return Run(op.extract(), result);
    case v1::Op::kLogdet:
      return Run(op.logdet(), result);
    case v1::Op::kRcond:
      return Run(op.rcond(), result);
    case v1::Op::kBeginWrite:
      return Run(op.begin_write(), result);
    case v1::Op::kBeginRead:
      return Run(op.begin_read(), result);
    case v1::Op::kEndTransfer:
      return EndTransfer();
    case v1::Op::kPublish:
      return Run(op.publish(), result);
    case v1::Op::kAttach:
      return Run(op.attach(), result);
    case v1::Op::kUnpublish:
      return catalog_.Unpublish(op.unpublish().name());
    case v1::Op::kListPublished:
      return ListPublished(result);
    case v1::Op::kSynchronize:
      return Synchronize();
    case v1::Op::kAcknowledgeError:
      return absl::OkStatus();
    case v1::Op::KIND_NOT_SET:
      break;
  }
  return InvalidArgument("the op is empty, or of a kind that is newer than this server");
}

absl::StatusOr<Executor::Input> Executor::Resolve(const char* name, const v1::Operand& operand) {
  if (operand.has_view()) {
    LINALGD_ASSIGN_OR_RETURN(core::View view, handles_.Readable(name, operand.view()));
    return Input{std::move(view)};
  }
  if (!operand.has_tensor())
    return InvalidArgument(name, " is missing: it needs a view or a tensor");
  const absl::StatusOr<ArrayType> type = wire::TypeOf(operand.tensor());
  LINALGD_RETURN_IF_ERROR(WithContext(name, type.status()));
  std::string storage;
  const auto bytes = wire::BytesOf(operand.tensor(), *type, storage);
  LINALGD_RETURN_IF_ERROR(WithContext(name, bytes.status()));
  LINALGD_ASSIGN_OR_RETURN(core::Buffer upload, core::Buffer::FromHost(*stream_, *type, *bytes));
  meter_.CountBytes(Meter::Direction::kUpload, std::ssize(*bytes));
  return Input{upload.view(), std::move(upload)};
}

absl::Status Executor::Keep(Object object, uint64_t new_handle, v1::Result& result) {
  LINALGD_RETURN_IF_ERROR(handles_.CheckNew({new_handle}));
  handles_.Insert(new_handle, std::move(object), false, *result.add_objects());
  return absl::OkStatus();
}

absl::Status Executor::Overwrite(const char* name, const v1::View& target,
                                 absl::FunctionRef<absl::Status(const core::MutableView&)> write) {
  LINALGD_ASSIGN_OR_RETURN(const core::MutableView view, handles_.Writable(name, target));
  LINALGD_RETURN_IF_ERROR(write(view));
  handles_.MarkWritten(target.handle(), view.layout);
  return absl::OkStatus();
}

absl::Status Executor::Deliver(absl::StatusOr<core::Buffer> value, const v1::Output& output,
                               v1::Result& result) {
  LINALGD_RETURN_IF_ERROR(value.status());
  if (output.has_new_handle()) {
    return Keep({std::make_shared<core::Buffer>(*std::move(value))}, output.new_handle(), result);
  }
  if (!output.has_view()) return SendBack(value->view(), output.encoding(), result);
  return Overwrite("output", output.view(), [&](const core::MutableView& target) {
    LINALGD_RETURN_IF_ERROR(CheckOutput(value->type(), target.type()));
    return core::Copy(*stream_, value->view(), target);
  });
}

absl::Status Executor::SendBack(const core::View& value, v1::Encoding encoding,
                                v1::Result& result) {
  if (!v1::Encoding_IsValid(encoding)) return InvalidArgument("encoding ", encoding, " is unknown");
  const bool as_numbers = encoding != v1::ENCODING_BYTES && !value.dtype.is_opaque();
  // In a list a float takes 8 bytes, and an integer up to 2 more than it has.
  const int64_t listed = value.dtype.is_float() ? 8 : value.dtype.size() + 2;
  const int64_t size = value.layout.count() * (as_numbers ? listed : value.dtype.size());
  if (size > wire::kMaxResultBytes) {
    return ResourceExhausted("the result takes ", size, " bytes, but one that comes back may take ",
                             wire::kMaxResultBytes, "; send it to a new_handle and use BeginRead");
  }
  v1::Tensor& tensor = *result.mutable_tensor();
  wire::SetType(value.type(), tensor);
  tensor.mutable_data()->resize(ByteCount(value.dtype, value.shape()));
  LINALGD_RETURN_IF_ERROR(
      core::ToHost(*stream_, value, wire::AsWritableBytes(*tensor.mutable_data())));
  meter_.CountBytes(Meter::Direction::kDownload, std::ssize(tensor.data()));
  if (as_numbers) wire::ListNumbers(value.dtype, tensor);
  return absl::OkStatus();
}

}  // namespace linalgd::server
