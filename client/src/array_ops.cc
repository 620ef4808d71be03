// The calls on arrays that fill, copy and compute.

#include "client/src/access.h"
#include "core/array/index_rules.h"
#include "core/array/status_macros.h"
#include "linalgd/array.h"
#include "proto/convert.h"

namespace linalgd {
namespace {

using internal::Access;
using internal::CheckSameSession;

constexpr const char* kOperandNames[] = {"a", "b", "c"};

absl::StatusOr<ArrayType> MapType(MapKind kind, absl::Span<const ArrayView> operands,
                                  std::optional<DType> dtype) {
  absl::InlinedVector<ArrayType, 3> types;
  for (const ArrayView& operand : operands) types.push_back(Access::TypeOf(operand));
  LINALGD_ASSIGN_OR_RETURN(ArrayType type, MapOperandsResult(kind, types, dtype));
  for (size_t i = 1; i < operands.size(); ++i) {
    LINALGD_RETURN_IF_ERROR(CheckSameSession(kOperandNames[i], operands[i], operands[0]));
  }
  return type;
}

v1::Output& BuildMap(v1::Op& op, MapKind kind, absl::Span<const ArrayView> operands,
                     std::optional<DType> dtype) {
  v1::MapOp& map = *op.mutable_map();
  map.set_kind(wire::ToWire(kind));
  Access::Describe(operands[0], *map.mutable_a());
  if (operands.size() > 1) Access::Describe(operands[1], *map.mutable_b());
  if (operands.size() > 2) Access::Describe(operands[2], *map.mutable_c());
  if (dtype) map.set_dtype(wire::ToWire(*dtype));
  return *map.mutable_output();
}

// For MeanOp, ReduceOp and ScanOp.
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

absl::StatusOr<Array> ArrayView::ReduceAxes(ReduceKind kind, const Shape& axes) const {
  return Access::Create(pipeline_, "reduce", ReduceAxesResult(kind, Access::TypeOf(*this), axes),
                        [&](v1::Op& op, uint64_t handle) {
                          op.mutable_reduce()->set_kind(wire::ToWire(kind));
                          op.mutable_reduce()->mutable_axes()->Assign(axes.begin(), axes.end());
                          BuildReduction(*op.mutable_reduce(), *this, std::nullopt, handle);
                        });
}

absl::StatusOr<Array> ArrayView::Scan(ReduceKind kind, int axis) const {
  return Access::Create(pipeline_, "scan", ScanResult(kind, Access::TypeOf(*this), axis),
                        [&](v1::Op& op, uint64_t handle) {
                          op.mutable_scan()->set_kind(wire::ToWire(kind));
                          BuildReduction(*op.mutable_scan(), *this, axis, handle);
                        });
}

absl::StatusOr<Array> Map(MapKind kind, const ArrayView& a, const std::optional<ArrayView>& b) {
  return b ? MapOperands(kind, {a, *b}) : MapOperands(kind, {&a, 1});
}

absl::Status MapInto(const ArrayView& out, MapKind kind, const ArrayView& a,
                     const std::optional<ArrayView>& b) {
  return b ? MapOperandsInto(out, kind, {a, *b}) : MapOperandsInto(out, kind, {&a, 1});
}

absl::StatusOr<Array> MapOperands(MapKind kind, absl::Span<const ArrayView> operands,
                                  std::optional<DType> dtype) {
  const absl::StatusOr<ArrayType> type = MapType(kind, operands, dtype);
  LINALGD_RETURN_IF_ERROR(WithContext("map", type.status()));
  return Access::Create(Access::PipelineOf(operands[0]), "map", type,
                        [&](v1::Op& op, uint64_t handle) {
                          BuildMap(op, kind, operands, dtype).set_new_handle(handle);
                        });
}

absl::Status MapOperandsInto(const ArrayView& out, MapKind kind,
                             absl::Span<const ArrayView> operands, std::optional<DType> dtype) {
  const absl::StatusOr<ArrayType> type = MapType(kind, operands, dtype);
  LINALGD_RETURN_IF_ERROR(WithContext("map", type.status()));
  absl::Status status = CheckMapOutput(*type, Access::TypeOf(out));
  status.Update(CheckSameSession("output", out, operands[0]));
  status.Update(CheckWritable("output", Access::LayoutOf(out)));
  LINALGD_RETURN_IF_ERROR(WithContext("map", status));
  return Enqueue(Access::PipelineOf(operands[0]), [&](v1::Op& op) {
    Access::Describe(out, *BuildMap(op, kind, operands, dtype).mutable_view());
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
