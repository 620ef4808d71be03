// The operations on arrays. Each checks its request and then queues its work on `stream`.
// Where an output overlaps an input, the result is as if the inputs were read first.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/array/host_array.h"
#include "core/array/op_kinds.h"
#include "core/array/scalar.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

absl::Status Fill(Stream& stream, const MutableView& x, const Scalar& value);
absl::Status Scal(Stream& stream, const MutableView& x, double alpha);

// Broadcasts and casts `source`.
absl::Status Copy(Stream& stream, const View& source, const MutableView& destination);
// A new buffer with the elements of `source`, cast if `dtype` is given.
absl::StatusOr<Buffer> Clone(Stream& stream, const View& source, std::optional<DType> dtype = {});

// `b` is there for the binary kinds. The operands are broadcast to the shape of `out`.
absl::Status MapInto(Stream& stream, MapKind kind, const View& a, const std::optional<View>& b,
                     const MutableView& out);
absl::StatusOr<Buffer> Map(Stream& stream, MapKind kind, const View& a,
                           const std::optional<View>& b = {});

// Over one axis, or over all of `x`.
absl::StatusOr<Buffer> Reduce(Stream& stream, ReduceKind kind, const View& x,
                              std::optional<int64_t> axis = {});

absl::StatusOr<Buffer> Matmul(Stream& stream, const View& a, const View& b);

// Waits for `x` and copies it, row-major, to the host.
absl::Status ToHost(Stream& stream, const View& x, absl::Span<std::byte> destination);
absl::StatusOr<HostArray> ToHost(Stream& stream, const View& x);
// Uploads `values`, one per element of `type`, cast to its dtype.
absl::StatusOr<Buffer> FromDoubles(Stream& stream, const ArrayType& type,
                                   absl::Span<const double> values);

}  // namespace linalgd::core
