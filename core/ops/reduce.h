#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/array/op_kinds.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// Over one axis, or over all of `x`.
absl::StatusOr<Buffer> Reduce(Stream& stream, ReduceKind kind, const View& x,
                              std::optional<int64_t> axis = {});

class ReducePrimitives {
 public:
  virtual ~ReducePrimitives() = default;

  // Reduces the axes of `x` from `kept_rank` on, into contiguous `out` of the shape of the others.
  // Sums go through a fixed tree, in a wider type where there is one. A mean or a norm that the
  // dtype can hold neither overflows nor underflows on the way.
  virtual absl::Status Reduce(ReduceKind kind, const View& x, int kept_rank,
                              const MutableView& out) = 0;
};

}  // namespace linalgd::core
