// Which steps of a program are recorded together, and the memory in which they run.
//
// A recording fixes every address in it. So a segment runs in one block that its session keeps:
// first come the places of its ports, then an arena for all that its steps allocate. Small arrays
// are copied into their places before a replay and out of them afterwards, so the block holds
// nothing between replays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "core/program/graph.h"

namespace linalgd::core {

// What a step was seen to need when it ran by itself.
struct StepNeeds {
  double seconds = 0;  // An estimate.
  int64_t bytes = 0;   // The footprints of all that it allocated.
  bool recordable = false;
  bool draws = false;  // Random numbers.
};

// A value that a segment shares with the rest of a call.
struct Port {
  // An array keeps its distance from a multiple of this, on which the order of a sum depends.
  static constexpr int64_t kKeptAlignment = 16;

  int value = kNoValue;
  // In bytes from the start of the block. Without one the value is used where it lies.
  std::optional<int64_t> place;
  bool created = false;   // By the segment.
  bool written = false;   // In a way that matters afterwards.
  bool released = false;  // No later step and no result uses it.
};

struct Segment {
  size_t first = 0;
  size_t end = 0;
  double seconds = 0;
  // Whether it writes to what outlives a call. No step that may fail comes before such a write.
  bool has_effects = false;
  std::vector<Port> ports;
  // The ops that draw random numbers, and the place of a u64 for each, which has its position.
  std::vector<int> draws;
  int64_t positions_place = 0;
  int64_t arena_start = 0;
  int64_t bytes = 0;  // Of the block.
};

struct SegmentLimits {
  double seconds = 0;
  int64_t bytes = 0;
  int64_t copied_bytes = 0;  // Of an array that exists before the segment.
};

// Of the first steps of a graph whose lifetimes are planned, one for each of `needs`. The segments
// are in order, and each has enough steps to be worth its copies.
std::vector<Segment> PlanSegments(const Graph& graph, absl::Span<const StepNeeds> needs,
                                  const SegmentLimits& limits);

}  // namespace linalgd::core
