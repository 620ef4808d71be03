#pragma once

#include "absl/status/statusor.h"
#include "client/io/byte_stream.h"
#include "client/io/read_options.h"
#include "core/array/host_array.h"

namespace linalgd::io {

// Reads delimited text, in UTF-8 or any other superset of ASCII, as a matrix of f64.
absl::StatusOr<HostArray> ReadTable(ByteStream& input, const ReadOptions& options);

}  // namespace linalgd::io
