// Numbers are written so that a double reads them back exactly; integers are written in full.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "client/io/output_file.h"
#include "core/array/host_array.h"

namespace linalgd::io {

enum class ComplexStyle { kPython, kTwoFields };  // 1-2j, or 1 -2.

// Appends element `index` of `array`, which must not be opaque. A boolean is 0 or 1.
void AppendElement(const HostArray& array, int64_t index, ComplexStyle style, std::string& text);

// Passes `text` to `sink` and empties it, if it has grown long enough to be worth a write.
absl::Status FlushIfLong(std::string& text, const ByteSink& sink);

// Writes a matrix by rows, a vector as one column, and a batch with a blank line between its
// matrices. `array` must not be opaque.
absl::Status WriteTable(const HostArray& array, char separator, const ByteSink& sink);

}  // namespace linalgd::io
