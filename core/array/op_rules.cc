#include "core/array/op_rules.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/array/layout.h"
#include "core/array/status_macros.h"
#include "core/array/type_rule.h"

namespace linalgd {
namespace {

absl::Status CheckTakes(TypeRule::Takes takes, const char* name, DType dtype) {
  return ResultDType({takes}, name, dtype).status();
}

}  // namespace

const char* Name(Method method) { return RowOf(method).name; }

const char* Name(Part part) { return RowOf(part).name; }

absl::Status CheckElementLimit(const Shape& shape) {
  if (ElementCount(shape) <= kMaxElementsPerOp) return absl::OkStatus();
  return ResourceExhausted("shape ", ToString(shape), " has ", ElementCount(shape),
                           " elements, but the limit of one op is ", kMaxElementsPerOp);
}

absl::StatusOr<ArrayType> CheckedResult(DType dtype, Shape shape) {
  LINALGD_RETURN_IF_ERROR(WithContext("the result", CheckShape(shape)));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(shape));
  return ArrayType{dtype, std::move(shape)};
}

absl::Status CheckScal(const ArrayType& x) { return CheckTakes(TypeRule::kFloats, "x", x.dtype); }

absl::Status CheckCopy(const ArrayType& source, const ArrayType& destination) {
  LINALGD_RETURN_IF_ERROR(CheckCast(source.dtype, destination.dtype));
  LINALGD_RETURN_IF_ERROR(Layout::Contiguous(source.shape).BroadcastTo(destination.shape).status());
  return CheckElementLimit(destination.shape);
}

absl::Status CheckOutput(const ArrayType& result, const ArrayType& output) {
  LINALGD_RETURN_IF_ERROR(CheckSameDType("the result", result.dtype, "output", output.dtype));
  if (output.shape == result.shape) return absl::OkStatus();
  return InvalidArgument("output must have the result's shape ", ToString(result.shape), ", not ",
                         ToString(output.shape));
}

absl::Status CheckMapOutput(const ArrayType& result, const ArrayType& output) {
  LINALGD_RETURN_IF_ERROR(CheckSameDType("the result", result.dtype, "output", output.dtype));
  return WithContext("output", CheckCopy(result, output));
}

absl::StatusOr<ArrayType> MapOperandsResult(MapKind kind, absl::Span<const ArrayType> operands,
                                            std::optional<DType> cast) {
  constexpr const char* kNames[] = {"a", "b", "c"};
  constexpr const char* kCounts[] = {"one operand", "two operands", "three operands"};
  const FunctionRow& row = RowOf(kind);
  const int count = static_cast<int>(operands.size());
  if (count != row.arity) {
    return InvalidArgument(
        "this function takes ", kCounts[row.arity - 1], ", but ",
        count > 3 && row.arity == 3 ? "a fourth" : kNames[std::min(count, row.arity)],
        count > row.arity ? " came too" : " is missing");
  }
  const int first = row.rule.gives == TypeRule::kChosen ? 1 : 0;
  if (first > 0) LINALGD_RETURN_IF_ERROR(CheckTakes(TypeRule::kBools, "a", operands[0].dtype));
  const DType common = cast.value_or(operands[first].dtype);
  LINALGD_ASSIGN_OR_RETURN(const DType dtype,
                           ResultDType(row.rule, cast ? "dtype" : kNames[first], common));
  for (int i = first; i < count; ++i) {
    LINALGD_RETURN_IF_ERROR(
        cast ? WithContext(kNames[i], CheckCast(operands[i].dtype, common))
             : CheckSameDType(kNames[first], common, kNames[i], operands[i].dtype));
  }
  Shape shape = operands[0].shape;
  for (const ArrayType& operand : operands.subspan(1)) {
    LINALGD_ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, operand.shape));
  }
  return CheckedResult(dtype, std::move(shape));
}

absl::StatusOr<ArrayType> MapResult(MapKind kind, const ArrayType& a,
                                    const std::optional<ArrayType>& b) {
  return b ? MapOperandsResult(kind, {a, *b}, std::nullopt)
           : MapOperandsResult(kind, absl::MakeConstSpan(&a, 1), std::nullopt);
}

absl::StatusOr<Shape> ReductionOrder(const Shape& shape, absl::Span<const int64_t> axes) {
  std::array<bool, kMaxRank> reduced = {};
  for (const int64_t axis : axes) {
    LINALGD_ASSIGN_OR_RETURN(const int resolved, ResolveAxis(axis, shape));
    if (std::exchange(reduced[resolved], true))
      return InvalidArgument("axis ", axis, " is named twice");
  }
  Shape order;
  for (const bool wanted : {false, true}) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (reduced[axis] == wanted) order.push_back(axis);
    }
  }
  return order;
}

absl::StatusOr<ArrayType> ReduceAxesResult(ReduceKind kind, const ArrayType& x,
                                           absl::Span<const int64_t> axes) {
  LINALGD_ASSIGN_OR_RETURN(const DType dtype, ResultDType(RowOf(kind).rule, "x", x.dtype));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(x.shape));
  LINALGD_ASSIGN_OR_RETURN(const Shape order, ReductionOrder(x.shape, axes));
  const size_t kept_rank = axes.empty() ? 0 : order.size() - axes.size();
  Shape kept;
  for (size_t i = 0; i < order.size(); ++i) {
    if (i < kept_rank) {
      kept.push_back(x.shape[order[i]]);
    } else if (x.shape[order[i]] == 0 && !RowOf(kind).if_empty) {
      return InvalidArgument("x needs at least one element to reduce, but has shape ",
                             ToString(x.shape));
    }
  }
  return CheckedResult(dtype, std::move(kept));
}

absl::StatusOr<ArrayType> ReduceResult(ReduceKind kind, const ArrayType& x,
                                       std::optional<int64_t> axis) {
  return ReduceAxesResult(kind, x, axis ? Shape{*axis} : Shape{});
}

}  // namespace linalgd
