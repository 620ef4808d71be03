#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/array/index_rules.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

absl::StatusOr<Buffer> Random(Stream& stream, Distribution distribution, const ArrayType& type,
                              const RandomOptions& options);

// A checked request.
struct RandomDraw {
  Distribution distribution;
  uint64_t seed;
  uint64_t position;
  IntegerRange range;
};

class RandomPrimitives {
 public:
  virtual ~RandomPrimitives() = default;

  // Fills the contiguous vector `out` from a source of philox.h.
  virtual absl::Status Random(const RandomDraw& draw, const MutableView& out) = 0;
};

}  // namespace linalgd::core
