// The operations that treat each element by itself. Each checks its request and then queues its
// work on `stream`. Where an output overlaps an input, the result is as if the inputs were read
// first.
#pragma once

#include <cstddef>
#include <optional>

#include "absl/status/statusor.h"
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

// What a back end supplies for them.
class ElementwisePrimitives {
 public:
  virtual ~ElementwisePrimitives() = default;

  // Sets every element of `x` to the dtype.size() bytes at `element`, in host memory.
  virtual absl::Status Fill(const MutableView& x, const std::byte* element) = 0;

  // Multiplies every element of `x` by `alpha`. Follows IEEE 754, so 0 * NaN is NaN. Except in f64,
  // `alpha` is rounded to f32 and the product is taken in f32.
  virtual absl::Status Scal(const MutableView& x, double alpha) = 0;

  // Copies between views of one shape; within one dtype, bit for bit. A cast to a float rounds
  // once, to nearest. One to an integer wraps an integer; a float it truncates and clamps, with NaN
  // as 0.
  virtual absl::Status Copy(const View& source, const MutableView& destination) = 0;

  // out = kind(a, b), for floats of one dtype and shape. A unary kind gets `a` as `b` too. `out`
  // may be exactly `a` or `b`. f16 and bf16 compute in f32.
  virtual absl::Status Map(MapKind kind, const View& a, const View& b, const MutableView& out) = 0;
};

}  // namespace linalgd::core
