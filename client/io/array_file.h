// Arrays in files: .npy, Matrix Market and delimited text. docs/cli.md describes the formats.
//
// Every error and note starts with the name of the file.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/io/output_file.h"
#include "client/io/read_options.h"
#include "core/array/host_array.h"

namespace linalgd::io {

// Tells the format from the content, which may be gzipped. Reads once, front to back, so `path` may
// be a pipe; "-" is standard input.
absl::StatusOr<HostArray> ReadArrayFile(const std::string& path, const ReadOptions& options = {});
// The same for the content of a file called `name`.
absl::StatusOr<HostArray> ReadArrayBytes(absl::string_view bytes, const std::string& name,
                                         const ReadOptions& options = {});

// Refuses an extension that names no format, and a place where no file can be written. Changes
// nothing, so it can come before the work whose result would be lost.
absl::Status CheckOutputPath(const std::string& path);

// Writes the format that the extension names. An existing file is replaced only by a complete new
// one. "-" is standard output, which gets rows of numbers separated by spaces.
absl::Status WriteArrayFile(const std::string& path, const HostArray& array);
// The same, but `path` changes only when the caller commits the result. For files that must be
// replaced together.
absl::StatusOr<std::unique_ptr<OutputFile>> StageArrayFile(const std::string& path,
                                                           const HostArray& array);
// The bytes that WriteArrayFile would write to a file called `name`.
absl::StatusOr<std::string> WriteArrayBytes(const std::string& name, const HostArray& array);

}  // namespace linalgd::io
