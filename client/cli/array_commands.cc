// mean, fill and scal.

#include "client/cli/commands.h"
#include "client/cli/operands.h"
#include "client/io/array_file.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

// Floats keep their dtype, and integers become f64 as in NumPy.
absl::StatusOr<HostArray> ReadFloats(const std::string& path, const Context& context) {
  LINALGD_ASSIGN_OR_RETURN(HostArray array, ReadOperand(path, context.read));
  if (array.dtype().is_float()) return array;
  return Cast(std::move(array), DType::kF64);
}

absl::Status Save(const ArrayView& result, const std::string& path) {
  LINALGD_ASSIGN_OR_RETURN(const HostArray values, result.Read());
  return io::WriteArrayFile(path, values);
}

}  // namespace

absl::Status Run(const Context& context, const MeanArguments& arguments) {
  LINALGD_RETURN_IF_ERROR(io::CheckOutputPath(arguments.output));
  LINALGD_ASSIGN_OR_RETURN(const HostArray values, ReadFloats(arguments.x, context));
  LINALGD_ASSIGN_OR_RETURN(Session session, OpenSession(context.connection));
  LINALGD_ASSIGN_OR_RETURN(const Array x, session.AsArray(values));
  LINALGD_ASSIGN_OR_RETURN(const Array mean, x.Mean(arguments.axis));
  return Save(mean, arguments.output);
}

absl::Status Run(const Context& context, const FillArguments& arguments) {
  LINALGD_RETURN_IF_ERROR(io::CheckOutputPath(arguments.output));
  LINALGD_ASSIGN_OR_RETURN(Session session, OpenSession(context.connection));
  LINALGD_ASSIGN_OR_RETURN(const Array x, session.Full(arguments.shape, arguments.value,
                                                       arguments.dtype.value_or(DType::kF64)));
  // A refusal by the server comes before this host makes room for the result.
  LINALGD_RETURN_IF_ERROR(session.Synchronize());
  return Save(x, arguments.output);
}

absl::Status Run(const Context& context, const ScalArguments& arguments) {
  LINALGD_RETURN_IF_ERROR(io::CheckOutputPath(arguments.output));
  LINALGD_ASSIGN_OR_RETURN(HostArray values, ReadFloats(arguments.x, context));
  LINALGD_ASSIGN_OR_RETURN(Session session, OpenSession(context.connection));
  LINALGD_ASSIGN_OR_RETURN(const Array x, session.AsArray(std::exchange(values, {})));
  LINALGD_RETURN_IF_ERROR(x.Scal(arguments.alpha));
  return Save(x, arguments.output);
}

}  // namespace linalgd::cli
