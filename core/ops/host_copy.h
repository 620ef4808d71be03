// Copies between views and the host.
#pragma once

#include <cstddef>

#include "absl/status/statusor.h"
#include "core/array/host_array.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// Waits for `x` and copies it, row-major, to the host.
absl::Status ToHost(Stream& stream, const View& x, absl::Span<std::byte> destination);
absl::StatusOr<HostArray> ToHost(Stream& stream, const View& x);
// Uploads `values`, one per element of `type`, cast to its dtype.
absl::StatusOr<Buffer> FromDoubles(Stream& stream, const ArrayType& type,
                                   absl::Span<const double> values);

}  // namespace linalgd::core
