#include "core/program/segments.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/runtime/memory.h"

namespace linalgd::core {
namespace {

// So that planning takes time in proportion to the steps.
constexpr size_t kMostSteps = 512;

int64_t BytesOf(const Value& value) {
  return value.is_array ? ByteCount(value.type.dtype, value.type.shape) : 0;
}

// Grows a segment step by step.
class Builder {
 public:
  // `births` has, for each temporary, the step that gives it memory.
  Builder(const Graph& graph, absl::Span<const size_t> births, const SegmentLimits& limits,
          size_t first)
      : graph_(graph), births_(births), limits_(limits), segment_{.first = first, .end = first} {}

  size_t end() const { return segment_.end; }

  // Adds the next step. After false the builder is of no more use.
  bool Add(const StepNeeds& needs) {
    const Step& step = graph_.steps[segment_.end];
    const bool has_effect = graph_.HasEffect(step);
    may_have_failed_ = may_have_failed_ || step.may_fail;
    segment_.seconds += needs.seconds;
    if (!needs.recordable || (has_effect && may_have_failed_) ||
        segment_.seconds > limits_.seconds || segment_.end - segment_.first == kMostSteps) {
      return false;
    }
    segment_.has_effects = segment_.has_effects || has_effect;
    if (needs.draws) {
      if (segment_.draws.empty())
        segment_.positions_place = TakePlace(kMostSteps * sizeof(uint64_t));
      segment_.draws.push_back(step.op);
    }

    int64_t workspace = needs.bytes;
    for (const int target : step.Targets()) {
      if (births_[target] == segment_.end) workspace -= Create(target);
      Use(target).written = true;
    }
    // Nothing is known of when a step gives its workspaces back.
    arena_bytes_ += std::max<int64_t>(workspace, 0);
    for (const int value : step.reads) {
      // A factorization cannot be copied, and one from an earlier step is a new one in each call.
      const Value& read = graph_.values[value];
      if (!Use(value).created && !read.is_array && read.temporary) return false;
    }
    for (const int value : step.releases) Release(value);
    ++segment_.end;
    return segment_.arena_start + arena_bytes_ <= limits_.bytes;
  }

  bool CanEnd() const {
    return live_factorizations_ == 0 &&
           segment_.arena_start + arena_bytes_ + live_bytes_ <= limits_.bytes;
  }

  Segment Finish() && {
    for (auto& [value, port] : ports_) {
      if (port.created) port.place = TakePlace(BytesOf(graph_.values[value]));
      segment_.ports.push_back(port);
    }
    segment_.bytes = segment_.arena_start + arena_bytes_;
    return std::move(segment_);
  }

 private:
  struct Blocks {
    int64_t held = 0;
    int64_t made = 0;
  };

  int64_t TakePlace(int64_t bytes) {
    return std::exchange(segment_.arena_start, segment_.arena_start + Allocator::Footprint(bytes));
  }

  // Returns the footprint of an array.
  int64_t Create(int value) {
    ports_[value] = {.value = value, .created = true};
    if (!graph_.values[value].is_array) ++live_factorizations_;
    const int64_t footprint = Allocator::Footprint(BytesOf(graph_.values[value]));
    live_bytes_ += footprint;
    if (Blocks& blocks = blocks_[footprint]; ++blocks.held > blocks.made) {
      ++blocks.made;
      arena_bytes_ += footprint;
    }
    return footprint;
  }

  Port& Use(int value) {
    const auto [entry, is_new] = ports_.try_emplace(value, Port{.value = value});
    const Value& used = graph_.values[value];
    const int64_t bytes = BytesOf(used);
    if (is_new && !used.held && bytes > 0 && bytes <= limits_.copied_bytes) {
      // With room for the largest shift that keeps its alignment.
      entry->second.place = TakePlace(bytes + (Port::kKeptAlignment - 1) * used.type.dtype.size());
    }
    return entry->second;
  }

  void Release(int value) {
    const Value& released = graph_.values[value];
    Port& port = ports_.at(value);
    if (!port.created) {
      port.released = true;
      port.written = port.written && !released.temporary;
      return;
    }
    if (!released.is_array) --live_factorizations_;
    const int64_t footprint = Allocator::Footprint(BytesOf(released));
    live_bytes_ -= footprint;
    --blocks_[footprint].held;
    ports_.erase(value);
  }

  const Graph& graph_;
  const absl::Span<const size_t> births_;
  const SegmentLimits& limits_;
  Segment segment_;
  bool may_have_failed_ = false;
  std::map<int, Port> ports_;         // Those that it creates are here until they are released.
  std::map<int64_t, Blocks> blocks_;  // The arena's arrays, by their footprint.
  int64_t arena_bytes_ = 0;
  // Of what it has created.
  int64_t live_bytes_ = 0;
  int live_factorizations_ = 0;
};

// The replay and each copy cost the host about as much as a step.
bool IsWorthwhile(const Segment& segment) {
  size_t launches = segment.draws.empty() ? 1 : 2;
  for (const Port& port : segment.ports) {
    if (port.place) launches += !port.created && port.written ? 2 : 1;
  }
  return segment.end - segment.first > launches;
}

}  // namespace

std::vector<Segment> PlanSegments(const Graph& graph, absl::Span<const StepNeeds> needs,
                                  const SegmentLimits& limits) {
  std::vector<size_t> births(graph.values.size(), graph.steps.size());
  for (size_t place = needs.size(); place-- > 0;) {
    for (const int target : graph.steps[place].Targets()) {
      if (graph.values[target].temporary) births[target] = place;
    }
  }
  std::vector<Segment> segments;
  for (size_t first = 0; first < needs.size();) {
    size_t end = first;
    Builder longest(graph, births, limits, first);
    while (longest.end() < needs.size() && longest.Add(needs[longest.end()])) {
      if (longest.CanEnd()) end = longest.end();
    }
    Builder builder(graph, births, limits, first);
    while (builder.end() < end) builder.Add(needs[builder.end()]);
    if (Segment segment = std::move(builder).Finish(); IsWorthwhile(segment)) {
      segments.push_back(std::move(segment));
    }
    first = std::max(end, first + 1);
  }
  return segments;
}

}  // namespace linalgd::core
