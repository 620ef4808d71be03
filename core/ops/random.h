#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/array/index_rules.h"
#include "core/runtime/buffer.h"
#include "core/runtime/device.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// `skip` is as in RandomDraw.
absl::StatusOr<Buffer> Random(Stream& stream, Distribution distribution, const ArrayType& type,
                              const RandomOptions& options, const uint64_t* skip = nullptr);

// A checked request.
struct RandomDraw {
  Distribution distribution;
  uint64_t seed;
  uint64_t position;
  IntegerRange range;
  // If set, a number in device memory that is added to `position`, and may be new at each replay.
  const uint64_t* skip = nullptr;
};

class RandomPrimitives {
 public:
  virtual ~RandomPrimitives() = default;

  // Fills the contiguous vector `out` from a source of philox.h.
  virtual absl::Status Random(const RandomDraw& draw, const MutableView& out) = 0;
};

}  // namespace linalgd::core
