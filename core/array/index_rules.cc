#include "core/array/index_rules.h"

#include <cstring>
#include <string>

#include "core/array/status_macros.h"
#include "core/array/type_rule.h"

namespace linalgd {
namespace {

absl::Status CheckSortedCount(const char* what, int64_t count) {
  if (count <= kMaxSortedElements) return absl::OkStatus();
  return ResourceExhausted("there are ", count, " ", what, ", but the limit is ",
                           kMaxSortedElements);
}

}  // namespace

absl::StatusOr<ArrayType> ScanResult(ReduceKind kind, const ArrayType& x, int64_t axis) {
  if (!RowOf(kind).scans)
    return InvalidArgument("kind must be sum or prod, not ", RowOf(kind).name);
  LINALGD_ASSIGN_OR_RETURN(const DType dtype, ResultDType(RowOf(kind).rule, "x", x.dtype));
  LINALGD_RETURN_IF_ERROR(ResolveAxis(axis, x.shape).status());
  return CheckedResult(dtype, x.shape);
}

absl::StatusOr<ArrayType> SortResult(const ArrayType& x, int64_t axis, const SortOptions& options) {
  const TypeRule rule = {TypeRule::kOrdered, options.indices ? TypeRule::kIndex : TypeRule::kSame};
  LINALGD_ASSIGN_OR_RETURN(const DType dtype, ResultDType(rule, "x", x.dtype));
  LINALGD_RETURN_IF_ERROR(ResolveAxis(axis, x.shape).status());
  LINALGD_RETURN_IF_ERROR(CheckSortedCount("elements to sort", ElementCount(x.shape)));
  return ArrayType{dtype, x.shape};
}

absl::StatusOr<ArrayType> SearchResult(const ArrayType& sorted, const ArrayType& values) {
  LINALGD_ASSIGN_OR_RETURN(const DType dtype, ResultDType({TypeRule::kOrdered, TypeRule::kIndex},
                                                          "sorted", sorted.dtype));
  LINALGD_RETURN_IF_ERROR(CheckSameDType("sorted", sorted.dtype, "values", values.dtype));
  if (sorted.shape.size() != 1)
    return InvalidArgument("sorted must be a vector, not ", ToString(sorted.shape));
  return CheckedResult(dtype, values.shape);
}

absl::StatusOr<ArrayType> TakeResult(const ArrayType& x, absl::Span<const ArrayType> indices) {
  if (indices.empty() || indices.size() > x.shape.size()) {
    return InvalidArgument(
        "x of shape ", ToString(x.shape),
        " needs an index array for at least one and at most all of its axes, not for ",
        indices.size());
  }
  Shape places;
  for (const ArrayType& index : indices) {
    LINALGD_RETURN_IF_ERROR(ResultDType({TypeRule::kIntegers}, "an index", index.dtype).status());
    LINALGD_ASSIGN_OR_RETURN(places, BroadcastShapes(places, index.shape));
  }
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(places));
  return CheckedResult(x.dtype, Concat(places, {x.shape.begin() + indices.size(), x.shape.end()}));
}

absl::Status CheckPut(const ArrayType& x, absl::Span<const ArrayType> indices,
                      const ArrayType& values) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType taken, TakeResult(x, indices));
  const Shape places = DropLast(taken.shape, static_cast<int>(x.shape.size() - indices.size()));
  LINALGD_RETURN_IF_ERROR(CheckSortedCount("places to write", ElementCount(places)));
  return WithContext("values", CheckCopy(values, taken));
}

absl::StatusOr<ArrayType> CompressResult(const ArrayType& mask, const std::optional<ArrayType>& x,
                                         int64_t count) {
  LINALGD_RETURN_IF_ERROR(ResultDType({TypeRule::kBools}, "mask", mask.dtype).status());
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(mask.shape));
  if (count < 0 || count > ElementCount(mask.shape)) {
    return InvalidArgument("count must be 0 to ", ElementCount(mask.shape), ", not ", count);
  }
  if (!x) return ArrayType{DType::kI64, {count}};
  LINALGD_RETURN_IF_ERROR(ResultDType({TypeRule::kAnyNumber}, "x", x->dtype).status());
  if (x->shape != mask.shape) {
    return InvalidArgument("x must have the mask's shape ", ToString(mask.shape), ", not ",
                           ToString(x->shape));
  }
  return ArrayType{x->dtype, {count}};
}

absl::StatusOr<IntegerRange> CheckRandom(Distribution distribution, const ArrayType& type,
                                         const RandomOptions& options) {
  LINALGD_RETURN_IF_ERROR(ResultDType(RowOf(distribution).rule, "dtype", type.dtype).status());
  LINALGD_RETURN_IF_ERROR(CheckedResult(type.dtype, type.shape).status());
  if (options.position > UINT64_MAX - ElementCount(type.shape)) {
    return InvalidArgument("position ", options.position,
                           " leaves too few numbers in the sequence");
  }
  const bool bounded = type.dtype.is_integer();
  if (options.low.has_value() != bounded || options.high.has_value() != bounded) {
    return InvalidArgument("low and high are needed for integers, and for no other distribution");
  }
  if (!bounded) return IntegerRange{};
  const absl::StatusOr<std::string> low = options.low->Encode(type.dtype);
  const absl::StatusOr<std::string> high = options.high->Encode(type.dtype);
  LINALGD_RETURN_IF_ERROR(WithContext("low", low.status()));
  LINALGD_RETURN_IF_ERROR(WithContext("high", high.status()));
  return VisitNumber(type.dtype, [&]<typename T>(T) -> absl::StatusOr<IntegerRange> {
    if constexpr (std::is_integral_v<T>) {
      T ends[2];
      std::memcpy(ends, (*low + *high).data(), sizeof(ends));
      if (ends[0] > ends[1])
        return InvalidArgument("low is ", +ends[0], ", which is above high, ", +ends[1]);
      const auto first = static_cast<uint64_t>(+ends[0]);
      return IntegerRange{first, static_cast<uint64_t>(+ends[1]) - first};
    }
    return IntegerRange{};
  });
}

}  // namespace linalgd
