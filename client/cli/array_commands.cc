// `linalg mean`, `linalg fill` and `linalg scal`.

#include <cstdlib>

#include "client/cli/commands.h"
#include "client/cli/operands.h"
#include "client/io/array_file.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

// Floats and complex numbers keep their dtype, and integers become f64 as in NumPy.
absl::StatusOr<HostArray> ReadFloats(const std::string& path, const Context& context) {
  LINALGD_ASSIGN_OR_RETURN(HostArray array, ReadOperand(path, context.read));
  switch (array.dtype().row().category) {
    case DType::Category::kFloat:
    case DType::Category::kComplex:
      return array;
    case DType::Category::kSigned:
    case DType::Category::kUnsigned:
      return Cast(std::move(array), DType::kF64);
    case DType::Category::kTruth:
    case DType::Category::kBytes:  // ReadOperand gives none of these.
      break;
  }
  std::abort();
}

// The bytes of `array` under another dtype and shape.
absl::StatusOr<HostArray> Reinterpreted(const HostArray& array, DType dtype, const Shape& shape) {
  return HostArray::FromBytes(dtype, shape, {array.bytes().begin(), array.bytes().end()});
}

absl::Status Save(const ArrayView& result, const std::string& path) {
  LINALGD_ASSIGN_OR_RETURN(const HostArray values, result.Read());
  return io::WriteArrayFile(path, values);
}

}  // namespace

absl::Status Run(const Context& context, const MeanArguments& arguments) {
  LINALGD_RETURN_IF_ERROR(io::CheckOutputPath(arguments.output));
  LINALGD_ASSIGN_OR_RETURN(const HostArray values, ReadFloats(arguments.x, context));
  LINALGD_ASSIGN_OR_RETURN(const OpenedSession opened, OpenSession(context.connection));
  Session& session = *opened.session;
  LINALGD_ASSIGN_OR_RETURN(const Array x, session.AsArray(values));
  LINALGD_ASSIGN_OR_RETURN(const Array mean, x.Mean(arguments.axis));
  return Save(mean, arguments.output);
}

absl::Status Run(const Context& context, const FillArguments& arguments) {
  LINALGD_RETURN_IF_ERROR(io::CheckOutputPath(arguments.output));
  LINALGD_ASSIGN_OR_RETURN(const OpenedSession opened, OpenSession(context.connection));
  Session& session = *opened.session;
  LINALGD_ASSIGN_OR_RETURN(const Array x, session.Full(arguments.shape, arguments.value,
                                                       arguments.dtype.value_or(DType::kF64)));
  // Wait first, so that a shape that the server refuses is never allocated on this host.
  LINALGD_RETURN_IF_ERROR(session.Synchronize());
  return Save(x, arguments.output);
}

absl::Status Run(const Context& context, const ScalArguments& arguments) {
  LINALGD_RETURN_IF_ERROR(io::CheckOutputPath(arguments.output));
  LINALGD_ASSIGN_OR_RETURN(HostArray values, ReadFloats(arguments.x, context));
  const ArrayType type{values.dtype(), values.shape()};
  // Each part alone: a complex product would spread an infinite part into the other as NaN.
  if (type.dtype.is_complex()) {
    LINALGD_ASSIGN_OR_RETURN(
        values, Reinterpreted(values, type.dtype.real(), {2 * ElementCount(type.shape)}));
  }
  LINALGD_ASSIGN_OR_RETURN(const OpenedSession opened, OpenSession(context.connection));
  Session& session = *opened.session;
  LINALGD_ASSIGN_OR_RETURN(const Array x, session.AsArray(std::exchange(values, {})));
  LINALGD_RETURN_IF_ERROR(x.Scal(arguments.alpha));
  LINALGD_ASSIGN_OR_RETURN(values, x.Read());
  if (type.dtype.is_complex()) {
    LINALGD_ASSIGN_OR_RETURN(values, Reinterpreted(values, type.dtype, type.shape));
  }
  return io::WriteArrayFile(arguments.output, values);
}

}  // namespace linalgd::cli
