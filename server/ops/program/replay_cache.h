#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "core/runtime/device.h"
#include "server/ops/program/replayer.h"

namespace linalgd::server {

// The segments of the programs that one session has called lately, by their handles. A program
// itself is shared and immutable, and so has none.
class ReplayCache {
 public:
  // In the segments of all programs. Above it, those of the least recently called go.
  static constexpr size_t kMostSteps = 1 << 14;
  // Of the stream's spare block, which all segments use in turn.
  static constexpr int64_t kMostBlockBytes = 4 << 20;

  explicit ReplayCache(core::Stream& stream) : stream_(stream) {}

  // Null if the program has not been added. Valid until the next Add or Forget.
  std::vector<Replayer>* Find(uint64_t handle);
  // `segments` have at most kMostSteps.
  void Add(uint64_t handle, std::vector<core::Segment> segments);
  // Takes any handle. Frees the block if it is larger than the remaining programs need.
  void Forget(uint64_t handle);

 private:
  struct Entry {
    std::vector<Replayer> replayers;
    size_t steps = 0;
    int64_t block_bytes = 0;
    uint64_t last_use = 0;
  };

  core::Stream& stream_;
  std::unordered_map<uint64_t, Entry> entries_;
  size_t steps_ = 0;
  uint64_t uses_ = 0;
};

}  // namespace linalgd::server
