// NumPy's .npy format.
#pragma once

#include "absl/status/statusor.h"
#include "client/io/byte_stream.h"
#include "client/io/output_file.h"
#include "client/io/read_options.h"
#include "core/array/host_array.h"

namespace linalgd::io {

// Consumes nothing.
bool IsNpy(ByteStream& input);

// Reads versions 1 to 3, in either order and byte order.
absl::StatusOr<HostArray> ReadNpy(ByteStream& input, const ReadOptions& options);

// Writes version 1. NumPy has no bf16, so that is widened to f32.
absl::Status WriteNpy(const HostArray& array, const ByteSink& sink);

}  // namespace linalgd::io
