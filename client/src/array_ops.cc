// The calls on arrays that become ops.

#include <algorithm>

#include "client/src/access.h"
#include "core/array/status_macros.h"
#include "linalgd/array.h"
#include "proto/convert.h"

namespace linalgd {
namespace {

using internal::Access;

absl::Status CheckSameSession(const char* name, const ArrayView& view, const ArrayView& other) {
  return Access::CheckSession(name, Access::PipelineOf(view), Access::PipelineOf(other));
}

absl::Status CheckLikeView(const char* name, const HostArray& array, const ArrayView& view) {
  if (array.dtype() == view.dtype() && array.shape() == view.shape()) return absl::OkStatus();
  return InvalidArgument(name, " must be ", view.dtype().name(), " ", ToString(view.shape()),
                         " like the view, not ", array.dtype().name(), " ",
                         ToString(array.shape()));
}

absl::StatusOr<ArrayType> MapType(MapKind kind, const ArrayView& a,
                                  const std::optional<ArrayView>& b) {
  if (b) LINALGD_RETURN_IF_ERROR(CheckSameSession("b", *b, a));
  return MapResult(kind, Access::TypeOf(a), b ? std::optional(Access::TypeOf(*b)) : std::nullopt);
}

v1::Output& BuildMap(v1::Op& op, MapKind kind, const ArrayView& a,
                     const std::optional<ArrayView>& b) {
  v1::MapOp& map = *op.mutable_map();
  map.set_kind(wire::ToWire(kind));
  Access::Describe(a, *map.mutable_a());
  if (b) Access::Describe(*b, *map.mutable_b());
  return *map.mutable_output();
}

// For MeanOp and ReduceOp.
template <typename Reduction>
void BuildReduction(Reduction& op, const ArrayView& x, std::optional<int> axis, uint64_t handle) {
  Access::Describe(x, *op.mutable_x());
  if (axis) op.set_axis(*axis);
  op.mutable_output()->set_new_handle(handle);
}

}  // namespace

absl::Status ArrayView::Fill(const Scalar& value) const {
  LINALGD_RETURN_IF_ERROR(WithContext("fill", CheckWritable("x", layout_)));
  LINALGD_RETURN_IF_ERROR(WithContext("fill", value.Encode(dtype_).status()));
  return Enqueue(pipeline_, [&](v1::Op& op) {
    Access::Describe(*this, *op.mutable_fill()->mutable_x());
    wire::ToWire(value, *op.mutable_fill()->mutable_value());
  });
}

absl::Status ArrayView::Scal(double alpha) const {
  LINALGD_RETURN_IF_ERROR(WithContext("scal", CheckWritable("x", layout_)));
  LINALGD_RETURN_IF_ERROR(WithContext("scal", CheckScal(Access::TypeOf(*this))));
  return Enqueue(pipeline_, [&](v1::Op& op) {
    Access::Describe(*this, *op.mutable_scal()->mutable_x());
    op.mutable_scal()->set_alpha(alpha);
  });
}

absl::Status ArrayView::Assign(const ArrayView& source) const {
  absl::Status status = CheckSameSession("source", source, *this);
  status.Update(CheckWritable("output", layout_));
  status.Update(CheckCopy(Access::TypeOf(source), Access::TypeOf(*this)));
  LINALGD_RETURN_IF_ERROR(WithContext("copy", status));
  return Enqueue(pipeline_, [&](v1::Op& op) {
    Access::Describe(source, *op.mutable_copy()->mutable_source());
    Access::Describe(*this, *op.mutable_copy()->mutable_output()->mutable_view());
  });
}

absl::Status ArrayView::Write(const HostArray& source) const {
  LINALGD_RETURN_IF_ERROR(WithContext("write", CheckWritable("the view", layout_)));
  LINALGD_RETURN_IF_ERROR(CheckLikeView("write: source", source, *this));
  v1::View view;
  Access::Describe(*this, view);
  if (pipeline_ && std::ssize(source.bytes()) > Access::kMaxInlineBytes) {
    return pipeline_->Upload(view, source.bytes());
  }
  return Enqueue(pipeline_, [&](v1::Op& op) {
    internal::SetTensor(source, *op.mutable_copy()->mutable_source()->mutable_tensor());
    *op.mutable_copy()->mutable_output()->mutable_view() = std::move(view);
  });
}

absl::StatusOr<HostArray> ArrayView::Read() const {
  LINALGD_ASSIGN_OR_RETURN(HostArray array, HostArray::Zeros(dtype_, shape()));
  LINALGD_RETURN_IF_ERROR(ReadInto(array));
  return array;
}

absl::Status ArrayView::ReadInto(HostArray& destination) const {
  LINALGD_RETURN_IF_ERROR(CheckLikeView("read: destination", destination, *this));
  const absl::Span<std::byte> target = destination.bytes();
  v1::View view;
  Access::Describe(*this, view);
  if (pipeline_ && std::ssize(target) > Access::kMaxInlineBytes) {
    return pipeline_->Download(view, target);
  }
  LINALGD_ASSIGN_OR_RETURN(const v1::Result result, Call(pipeline_, [&](v1::Op& op) {
                             *op.mutable_copy()->mutable_source()->mutable_view() = std::move(view);
                             op.mutable_copy()->mutable_output()->set_encoding(v1::ENCODING_BYTES);
                           }));
  const auto bytes = wire::AsBytes(result.tensor().data());
  if (bytes.size() != target.size()) {
    return absl::DataLossError(
        absl::StrCat("asked for ", target.size(), " bytes, but ", bytes.size(), " came"));
  }
  std::copy(bytes.begin(), bytes.end(), target.begin());
  return absl::OkStatus();
}

absl::StatusOr<Array> ArrayView::Copy(std::optional<DType> dtype) const {
  const ArrayType type{dtype.value_or(dtype_), shape()};
  LINALGD_RETURN_IF_ERROR(WithContext("copy", CheckCopy(Access::TypeOf(*this), type)));
  return Access::Create(pipeline_, "copy", type, [&](v1::Op& op, uint64_t handle) {
    Access::Describe(*this, *op.mutable_copy()->mutable_source());
    op.mutable_copy()->set_dtype(wire::ToWire(type.dtype));
    op.mutable_copy()->mutable_output()->set_new_handle(handle);
  });
}

absl::StatusOr<Array> ArrayView::Mean(std::optional<int> axis) const {
  return Access::Create(pipeline_, "mean",
                        ReduceResult(ReduceKind::kMean, Access::TypeOf(*this), axis),
                        [&](v1::Op& op, uint64_t handle) {
                          BuildReduction(*op.mutable_mean(), *this, axis, handle);
                        });
}

absl::StatusOr<Array> ArrayView::Reduce(ReduceKind kind, std::optional<int> axis) const {
  return Access::Create(pipeline_, "reduce", ReduceResult(kind, Access::TypeOf(*this), axis),
                        [&](v1::Op& op, uint64_t handle) {
                          op.mutable_reduce()->set_kind(wire::ToWire(kind));
                          BuildReduction(*op.mutable_reduce(), *this, axis, handle);
                        });
}

absl::StatusOr<Array> Map(MapKind kind, const ArrayView& a, const std::optional<ArrayView>& b) {
  return Access::Create(
      Access::PipelineOf(a), "map", MapType(kind, a, b),
      [&](v1::Op& op, uint64_t handle) { BuildMap(op, kind, a, b).set_new_handle(handle); });
}

absl::Status MapInto(const ArrayView& out, MapKind kind, const ArrayView& a,
                     const std::optional<ArrayView>& b) {
  const absl::StatusOr<ArrayType> type = MapType(kind, a, b);
  absl::Status status = type.ok() ? CheckMapOutput(*type, Access::TypeOf(out)) : type.status();
  status.Update(CheckSameSession("output", out, a));
  status.Update(CheckWritable("output", Access::LayoutOf(out)));
  LINALGD_RETURN_IF_ERROR(WithContext("map", status));
  return Enqueue(Access::PipelineOf(a), [&](v1::Op& op) {
    Access::Describe(out, *BuildMap(op, kind, a, b).mutable_view());
  });
}

absl::StatusOr<Array> Matmul(const ArrayView& a, const ArrayView& b) {
  LINALGD_RETURN_IF_ERROR(WithContext("matmul", CheckSameSession("b", b, a)));
  return Access::Create(Access::PipelineOf(a), "matmul",
                        MatmulResult(Access::TypeOf(a), Access::TypeOf(b)),
                        [&](v1::Op& op, uint64_t handle) {
                          Access::Describe(a, *op.mutable_matmul()->mutable_a());
                          Access::Describe(b, *op.mutable_matmul()->mutable_b());
                          op.mutable_matmul()->mutable_output()->set_new_handle(handle);
                        });
}

}  // namespace linalgd
