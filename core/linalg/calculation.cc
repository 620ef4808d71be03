#include "core/linalg/calculation.h"

#include <utility>

#include "core/array/status_macros.h"
#include "core/array/type_rule.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"

namespace linalgd::core {

void Calculation::Do(absl::FunctionRef<absl::Status(Stream&)> step) {
  if (status_.ok()) status_ = step(stream_);
}

MutableView Calculation::Keep(const ArrayType& type,
                              absl::FunctionRef<absl::StatusOr<Buffer>()> compute) {
  Do([&](Stream&) {
    LINALGD_ASSIGN_OR_RETURN(Buffer result, compute());
    kept_.push_back(std::move(result));
    return absl::OkStatus();
  });
  return status_.ok() ? kept_.back().view(type.shape)
                      : MutableView{nullptr, type.dtype, Layout::Contiguous(type.shape)};
}

MutableView Calculation::New(const ArrayType& type) {
  return Keep(type, [&] { return Buffer::Uninitialized(stream_, type); });
}

View Calculation::Constant(DType dtype, const Scalar& value) {
  const MutableView x = New({dtype, {}});
  Fill(x, value);
  return x;
}

MutableView Calculation::Clone(const View& x, std::optional<DType> dtype) {
  return Keep({dtype.value_or(x.dtype), x.shape()}, [&] { return core::Clone(stream_, x, dtype); });
}

MutableView Calculation::Map(MapKind kind, Operands operands, std::optional<DType> cast) {
  const MapCall call{kind, std::move(operands), cast};
  return Keep(call.ResultType().value_or(call.operands.back().type()),
              [&] { return core::Map(stream_, call); });
}

View Calculation::Conjugated(const View& x) {
  return x.dtype.is_complex() ? View(Map(MapKind::kConj, {x})) : x;
}

MutableView Calculation::Reduce(ReduceKind kind, const View& x, const Shape& axes) {
  ArrayType type{ResultDType(RowOf(kind).rule, "x", x.dtype).value_or(x.dtype), x.shape()};
  for (const int64_t axis : axes) type.shape[axis] = 1;
  return Keep(type, [&] { return ReduceAxes(stream_, kind, x, axes); });
}

MutableView Calculation::RunningSums(const View& x) {
  return Keep(x.type(), [&] { return Scan(stream_, ReduceKind::kSum, x, -1); });
}

MutableView Calculation::Matmul(const View& a, const View& b) {
  return Keep({a.dtype, {a.shape()[0], a.shape()[1], b.shape()[2]}},
              [&] { return core::Matmul(stream_, a, b); });
}

void Calculation::Fill(const MutableView& x, const Scalar& value) {
  Do([&](Stream& stream) { return core::Fill(stream, x, value); });
}

void Calculation::Copy(const View& source, const MutableView& destination) {
  Do([&](Stream& stream) { return core::Copy(stream, source, destination); });
}

void Calculation::MapInto(MapKind kind, Operands operands, const MutableView& out,
                          std::optional<DType> cast) {
  Do([&](Stream& stream) { return core::MapInto(stream, {kind, std::move(operands), cast}, out); });
}

}  // namespace linalgd::core
