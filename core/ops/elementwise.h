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

struct Expression;

absl::Status Fill(Stream& stream, const MutableView& x, const Scalar& value);
absl::Status Scal(Stream& stream, const MutableView& x, double alpha);

// Broadcasts and casts `source`.
absl::Status Copy(Stream& stream, const View& source, const MutableView& destination);
// A new buffer with the elements of `source`, cast if `dtype` is given.
absl::StatusOr<Buffer> Clone(Stream& stream, const View& source, std::optional<DType> dtype = {});

// `source` itself if it is contiguous, or else a copy, which goes to `held`.
absl::StatusOr<View> Contiguous(Stream& stream, const View& source, std::optional<Buffer>& held);

// A function with its operands. With `cast`, they are cast to that dtype, but for a condition.
struct MapCall {
  absl::StatusOr<ArrayType> ResultType() const;
  // Whether operand i is the condition of a `where`.
  bool IsCondition(size_t i) const { return i == 0 && RowOf(kind).rule.gives == TypeRule::kChosen; }
  // The dtype that the function takes.
  DType dtype() const { return cast.value_or(operands.back().dtype); }

  MapKind kind;
  absl::InlinedVector<View, 3> operands;
  std::optional<DType> cast;
};

// The operands are broadcast to the shape of `out`.
absl::Status MapInto(Stream& stream, MapCall call, const MutableView& out);
absl::StatusOr<Buffer> Map(Stream& stream, MapCall call);

// The same for one or two operands of one dtype.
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

  // For operands of the shape of `out`, which may be exactly one of them. The function computes in
  // ComputingDType(call.dtype()).
  virtual absl::Status Map(const MapCall& call, const MutableView& out) = 0;

  // As Evaluate of expression.h, for an expression that ends in a cast or a function.
  virtual absl::Status Evaluate(const Expression& expression, absl::Span<const View> inputs,
                                const MutableView& out, absl::Span<const MutableView> extras) = 0;
};

}  // namespace linalgd::core
