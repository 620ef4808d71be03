// The Matrix Market exchange format.
#pragma once

#include "absl/status/statusor.h"
#include "client/io/byte_stream.h"
#include "client/io/output_file.h"
#include "client/io/read_options.h"
#include "core/array/host_array.h"

namespace linalgd::io {

// Whether a line near the start is the format's banner. Consumes nothing.
bool IsMatrixMarket(ByteStream& input);

// Gives a dense matrix or vector of f64 or c128, with duplicate entries summed.
absl::StatusOr<HostArray> ReadMatrixMarket(ByteStream& input, const ReadOptions& options);

// Writes the dense `array` form, with a vector as one column. Takes numbers up to rank 2. Of a
// complex matrix that is exactly Hermitian it writes the lower triangle.
absl::Status WriteMatrixMarket(const HostArray& array, const ByteSink& sink);

}  // namespace linalgd::io
