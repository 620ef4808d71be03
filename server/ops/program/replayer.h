#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/deferred_checks.h"
#include "core/ops/replay.h"
#include "core/program/segments.h"

namespace linalgd::server {

class Frame;
struct Recipe;
struct RunContext;

// Records and replays one segment of a program, for one session.
//
// What the segment uses where it lies may lie elsewhere in the next call. So there is a recording
// for each of the last few sets of addresses, and a new set is recorded only once it comes again.
class Replayer {
 public:
  static constexpr size_t kMostVariants = 4;

  // The stream's spare block gets `block_bytes` if it is too small for the segment.
  Replayer(core::Segment segment, int64_t block_bytes)
      : segment_(std::move(segment)), block_bytes_(block_bytes) {}

  const core::Segment& segment() const { return segment_; }

  // Does to `frame` and `checks` what the segment's steps would, as one op of the device's queue.
  // After false it has done nothing, for lack of memory or of a recording. `context` and `recipe`
  // are the same at each call, and outlive this.
  absl::StatusOr<bool> Replay(RunContext& context, const Recipe& recipe, Frame& frame,
                              core::DeferredChecks& checks);

 private:
  struct Variant {
    std::vector<int64_t> addresses;
    std::unique_ptr<core::Recording> recording;
    core::DeferredChecks checks;  // Those that the recording makes.
    int failures = 0;             // To record.
  };

  // Null if `addresses` are not worth a recording yet.
  Variant* Choose(std::vector<int64_t> addresses);

  core::Segment segment_;
  int64_t block_bytes_;
  std::list<Variant> variants_;  // The last used comes first.
};

}  // namespace linalgd::server
