#include "core/program/segments.h"

#include <gmock/gmock.h>

#include <map>
#include <utility>
#include <vector>

#include "core/program/arena.h"
#include "core/program/passes.h"
#include "tests/support/generators.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using core::Allocator;
using core::Memory;
using core::Segment;
using testing::ElementsAre;
using testing::Pair;

class NoMemory final : public Allocator {
 public:
  absl::StatusOr<std::byte*> Allocate(int64_t /*size*/) override {
    return absl::ResourceExhaustedError("the arena is full");
  }
  void Deallocate(std::byte* /*data*/, int64_t /*size*/) override { ADD_FAILURE(); }
};

// A graph whose value 0 is a parameter, with what its steps need.
struct Sketch {
  Sketch() { graph.values.push_back({.type = {DType::kU8, {8}}}); }

  int last() const { return static_cast<int>(graph.values.size()) - 1; }

  // Adds a step that creates a value, and reads the last one and `other`.
  core::Step& Create(int64_t bytes = 8, int other = 0, int64_t workspace = 0) {
    const int input = last();
    graph.values.push_back({.type = {DType::kU8, {bytes}}, .temporary = true});
    needs.push_back({1, Allocator::Footprint(bytes) + Allocator::Footprint(workspace), true});
    return graph.steps.emplace_back(
        core::Step{.reads = {input, other}, .target = last(), .may_fail = false});
  }
  void CreateMany(int count) {
    for (int i = 0; i < count; ++i) Create();
  }
  void WriteParameter() {
    needs.push_back({1, 0, true});
    graph.steps.push_back({.reads = {last()}, .target = 0, .may_fail = false});
  }

  std::vector<Segment> Plan(const core::SegmentLimits& limits) {
    graph.results.push_back({last()});
    core::PlanLifetimes(graph);
    return core::PlanSegments(graph, needs, limits);
  }
  std::vector<std::pair<size_t, size_t>> Ranges(double seconds = 100) {
    std::vector<std::pair<size_t, size_t>> ranges;
    for (const Segment& segment : Plan({seconds, 1 << 20, 1 << 10})) {
      ranges.emplace_back(segment.first, segment.end);
    }
    return ranges;
  }

  core::Graph graph;
  std::vector<core::StepNeeds> needs;
};

TEST(SegmentsTest, ASegmentEndsAtItsTimeAndAtAStepThatNeedsTheHost) {
  Sketch sketch;
  sketch.CreateMany(30);
  sketch.needs[17].recordable = false;
  // The last two are not worth their copies.
  EXPECT_THAT(sketch.Ranges(10), ElementsAre(Pair(0, 10), Pair(10, 17), Pair(18, 28)));
}

TEST(SegmentsTest, NoWriteToAnArgumentFollowsAStepThatMayFail) {
  Sketch sketch;
  sketch.CreateMany(4);
  sketch.WriteParameter();
  sketch.Create().may_fail = true;
  sketch.CreateMany(4);
  sketch.WriteParameter();
  sketch.CreateMany(9);
  EXPECT_THAT(sketch.Ranges(), ElementsAre(Pair(0, 10), Pair(10, 20)));
}

TEST(SegmentsTest, NoFactorizationCrossesAnEnd) {
  Sketch sketch;
  sketch.CreateMany(9);
  const int factorization = sketch.last();
  sketch.graph.values[factorization].is_array = false;
  sketch.CreateMany(4);
  sketch.Create(8, factorization);
  sketch.CreateMany(3);
  EXPECT_THAT(sketch.Ranges(10), ElementsAre(Pair(0, 8), Pair(8, 17)));
}

TEST(SegmentsTest, ThePortsAndAllThatTheStepsAllocateFitTheBlockApart) {
  int64_t segments = 0;
  ForAll(200, [&] {
    Sketch sketch;
    std::vector<int64_t> workspaces;
    for (int64_t steps = Pick(1, 60); steps > 0; --steps) {
      workspaces.push_back(Pick(0, 1) * Pick(0, 600));
      sketch.Create(Pick(0, 700), static_cast<int>(Pick(0, sketch.last())), workspaces.back());
    }
    const core::SegmentLimits limits = {40, Pick(4, 80) * 256, Pick(0, 700)};
    for (const Segment& segment : sketch.Plan(limits)) {
      ++segments;
      Must(segment.bytes <= limits.bytes);
      const auto size_of = [&](int value) { return sketch.graph.values[value].type.shape[0]; };
      std::vector<std::byte> block(segment.bytes);
      std::vector<int> users(segment.bytes);
      const auto use = [&](int64_t start, int64_t size, int change) {
        for (int64_t i = start; i < start + size; ++i) Must((users.at(i) += change) <= 1);
      };
      for (const core::Port& port : segment.ports) {
        const int64_t shift = port.created ? 0 : core::Port::kKeptAlignment - 1;
        if (port.place) use(*port.place, size_of(port.value) + shift, 1);
      }
      const auto arena =
          core::NewArena(block.data() + segment.arena_start, segment.bytes - segment.arena_start,
                         std::make_shared<NoMemory>());
      const auto mark = [&](const Memory& memory, int change) {
        if (memory.size() > 0) use(memory.data() - block.data(), memory.size(), change);
      };
      std::map<int, Memory> held;
      for (size_t place = segment.first; place < segment.end; ++place) {
        const core::Step& step = sketch.graph.steps[place];
        const Memory workspace = Must(Memory::Allocate(arena, workspaces[place]));
        mark(workspace, 1);
        mark(held[step.target] = Must(Memory::Allocate(arena, size_of(step.target))), 1);
        mark(workspace, -1);
        for (const int value : step.releases) mark(std::exchange(held[value], {}), -1);
      }
    }
  });
  EXPECT_GT(segments, 0);
}

}  // namespace
}  // namespace linalgd::test
