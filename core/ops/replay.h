// What lets the steps of a program run without the host: checks that report later, and recordings.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "core/runtime/view.h"

namespace linalgd::core {

// Asks that integers lie between two bounds, which are included.
struct RangeCheck {
  int64_t id = 0;  // Above 0.
  int64_t lowest = 0;
  int64_t highest = 0;
};

// What a check found outside its range.
struct Fault {
  int64_t check = 0;  // Its id, or 0 if all checks passed.
  int64_t count = 0;
  // Of the first, in row-major order.
  int64_t place = 0;
  int64_t value = 0;
};

// Work that a stream can queue any number of times. It must not outlive that stream.
class Recording {
 public:
  virtual ~Recording() = default;

  virtual absl::Status Replay() = 0;
};

class ReplayPrimitives {
 public:
  virtual ~ReplayPrimitives() = default;

  // Queues a check of `integers`, which are i32 or i64 and not empty. The stream keeps the fault of
  // the first check that fails.
  virtual absl::Status Check(const View& integers, const RangeCheck& check) = 0;
  // Waits for that fault, and forgets it.
  virtual absl::StatusOr<Fault> TakeFault() = 0;

  // Queues nothing. A back end calls `work` either once, now, or at each replay. So it must always
  // queue the same on the same addresses: it allocates from an arena, has no use for the host (see
  // Stream::Usage), and has run before.
  //
  // ABORTED means that a later try may succeed.
  virtual absl::StatusOr<std::unique_ptr<Recording>> Record(std::function<absl::Status()> work) = 0;
};

}  // namespace linalgd::core
