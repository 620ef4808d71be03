#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/array/op_kinds.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

struct ExpressionReduction;

// Over one axis, or over all of `x`.
absl::StatusOr<Buffer> Reduce(Stream& stream, ReduceKind kind, const View& x,
                              std::optional<int64_t> axis = {});
// Over several axes, or without any over all.
absl::StatusOr<Buffer> ReduceAxes(Stream& stream, ReduceKind kind, const View& x,
                                  absl::Span<const int64_t> axes);

absl::StatusOr<Buffer> Scan(Stream& stream, ReduceKind kind, const View& x, int64_t axis);

class ReducePrimitives {
 public:
  virtual ~ReducePrimitives() = default;

  // Reduces the axes of `x` from `kept_rank` on, into contiguous `out` of the shape of the others.
  // Sums go through a fixed tree, in a wider type where there is one. A mean or a norm that the
  // dtype can hold neither overflows nor underflows on the way. Of complex numbers only products
  // come here. A kind that gives a place gets one axis to reduce, whose stride is not negative.
  virtual absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                              const MutableView& out) = 0;

  // The same of an expression, whose values never reach memory. Its fixed tree may be another.
  virtual absl::Status ReduceExpression(const ExpressionReduction& reduction) = 0;

  // Along the middle axis of `x` and `out`, which are contiguous [outer, length, inner].
  virtual absl::Status Scan(ReduceKind kind, const View& x, const MutableView& out) = 0;
};

}  // namespace linalgd::core
