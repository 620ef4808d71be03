#include "client/io/read_options.h"

#include <unistd.h>

#include "core/array/status_macros.h"

namespace linalgd::io {

absl::Status CheckSize(DType dtype, const Shape& shape, const ReadOptions& options) {
  static const int64_t host_bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  LINALGD_RETURN_IF_ERROR(WithContext("too large", CheckShape(shape)));
  const int64_t bytes = ByteCount(dtype, shape);
  if (bytes <= options.max_bytes && bytes <= host_bytes) return absl::OkStatus();
  return ResourceExhausted(
      "too large: shape ", ToString(shape), " of ", dtype.name(), " needs ", bytes, " bytes, but ",
      bytes > options.max_bytes ? absl::StrCat("the limit is ", options.max_bytes, " (--max-input)")
                                : absl::StrCat("this host has ", host_bytes));
}

}  // namespace linalgd::io
