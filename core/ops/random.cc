#include "core/ops/random.h"

#include "core/array/status_macros.h"

namespace linalgd::core {

absl::StatusOr<Buffer> Random(Stream& stream, Distribution distribution, const ArrayType& type,
                              const RandomOptions& options, const uint64_t* skip) {
  LINALGD_ASSIGN_OR_RETURN(const IntegerRange range, CheckRandom(distribution, type, options));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  if (const int64_t count = ElementCount(type.shape); count > 0) {
    LINALGD_RETURN_IF_ERROR(stream.random().Random(
        {distribution, options.seed, options.position, range, skip}, result.view({count})));
  }
  return result;
}

}  // namespace linalgd::core
