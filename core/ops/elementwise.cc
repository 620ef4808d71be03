#include "core/ops/elementwise.h"

#include <string>
#include <utility>

#include "core/array/status_macros.h"

namespace linalgd::core {
namespace {

// Whether writing `out` element by element could change an element of `in` before it is read.
bool Clobbers(const View& out, const View& in) {
  return out.base == in.base && out.layout != in.layout && in.layout.count() > 0 &&
         out.layout.Lowest() <= in.layout.Highest() && in.layout.Lowest() <= out.layout.Highest();
}

// `in`, broadcast to `out` and safe to read while `out` is written. A copy, if needed, goes to
// `held`.
absl::StatusOr<View> OperandFor(Stream& stream, const MutableView& out, const View& in,
                                std::optional<Buffer>& held) {
  LINALGD_ASSIGN_OR_RETURN(Layout layout, in.layout.BroadcastTo(out.shape()));
  if (!Clobbers(out, in.With(layout))) return in.With(std::move(layout));
  LINALGD_ASSIGN_OR_RETURN(held, Buffer::Uninitialized(stream, in.type()));
  const View copy = held->view();
  LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(in, held->view()));
  LINALGD_ASSIGN_OR_RETURN(layout, copy.layout.BroadcastTo(out.shape()));
  return copy.With(std::move(layout));
}

MapCall CallOf(MapKind kind, const View& a, const std::optional<View>& b) {
  return b ? MapCall{kind, {a, *b}} : MapCall{kind, {a}};
}

// For a call and an output that have been checked.
absl::Status Evaluate(Stream& stream, MapCall& call, const MutableView& out) {
  if (out.layout.count() == 0) return absl::OkStatus();
  std::optional<Buffer> held[3];
  for (size_t i = 0; i < call.operands.size(); ++i) {
    LINALGD_ASSIGN_OR_RETURN(call.operands[i], OperandFor(stream, out, call.operands[i], held[i]));
  }
  return stream.elementwise().Map(call, out);
}

}  // namespace

absl::Status Fill(Stream& stream, const MutableView& x, const Scalar& value) {
  LINALGD_ASSIGN_OR_RETURN(const std::string element, value.Encode(x.dtype));
  if (x.layout.count() == 0) return absl::OkStatus();
  return stream.elementwise().Fill(x, reinterpret_cast<const std::byte*>(element.data()));
}

absl::Status Scal(Stream& stream, const MutableView& x, double alpha) {
  LINALGD_RETURN_IF_ERROR(CheckScal(x.type()));
  if (x.layout.count() == 0 || alpha == 1) return absl::OkStatus();
  return stream.elementwise().Scal(x, alpha);
}

absl::Status Copy(Stream& stream, const View& source, const MutableView& destination) {
  LINALGD_RETURN_IF_ERROR(CheckCopy(source.type(), destination.type()));
  if (destination.layout.count() == 0) return absl::OkStatus();
  std::optional<Buffer> held;
  LINALGD_ASSIGN_OR_RETURN(const View from, OperandFor(stream, destination, source, held));
  if (from.base == destination.base && from.layout == destination.layout) return absl::OkStatus();
  return stream.elementwise().Copy(from, destination);
}

absl::StatusOr<Buffer> Clone(Stream& stream, const View& source, std::optional<DType> dtype) {
  const ArrayType type{dtype.value_or(source.dtype), source.shape()};
  LINALGD_RETURN_IF_ERROR(CheckCopy(source.type(), type));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  if (source.layout.count() > 0)
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(source, result.view()));
  return result;
}

absl::StatusOr<View> Contiguous(Stream& stream, const View& source, std::optional<Buffer>& held) {
  if (source.layout.IsContiguous())
    return source.With(Layout::Contiguous(source.shape(), source.layout.offset));
  LINALGD_ASSIGN_OR_RETURN(held, Clone(stream, source));
  return held->view();
}

absl::StatusOr<ArrayType> MapCall::ResultType() const {
  absl::InlinedVector<ArrayType, 3> types;
  for (const View& operand : operands) types.push_back(operand.type());
  return MapOperandsResult(kind, types, cast);
}

absl::Status MapInto(Stream& stream, MapCall call, const MutableView& out) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, call.ResultType());
  LINALGD_RETURN_IF_ERROR(CheckMapOutput(type, out.type()));
  return Evaluate(stream, call, out);
}

absl::StatusOr<Buffer> Map(Stream& stream, MapCall call) {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, call.ResultType());
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  LINALGD_RETURN_IF_ERROR(Evaluate(stream, call, result.view()));
  return result;
}

absl::Status MapInto(Stream& stream, MapKind kind, const View& a, const std::optional<View>& b,
                     const MutableView& out) {
  return MapInto(stream, CallOf(kind, a, b), out);
}

absl::StatusOr<Buffer> Map(Stream& stream, MapKind kind, const View& a,
                           const std::optional<View>& b) {
  return Map(stream, CallOf(kind, a, b));
}

}  // namespace linalgd::core
