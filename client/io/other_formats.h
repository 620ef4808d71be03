// Formats that are not read, and must not pass for a plain table.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/io/byte_stream.h"
#include "client/io/read_options.h"
#include "core/array/host_array.h"

namespace linalgd::io {

// Refuses the archives and binary formats that `start`, the first 512 bytes, can tell.
absl::Status RefuseBinaryFormats(absl::string_view start);

// Reads delimited text, unless the file's `name` or its first lines declare a format whose numbers
// mean something else, and the content fits that format.
absl::StatusOr<HostArray> ReadPlainTable(ByteStream& input, const std::string& name,
                                         const ReadOptions& options);

}  // namespace linalgd::io
