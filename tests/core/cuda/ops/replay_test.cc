// CUDA graphs and deferred checks.

#include "core/cuda/ops/replay/replay.h"

#include <gmock/gmock.h>

#include <cstdint>
#include <limits>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/cuda/runtime/cuda_graph.h"
#include "core/linalg/calculation.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/program/arena.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::core {
namespace {

using test::Must;

// Records work that allocates from an arena.
class Recorder {
 public:
  explicit Recorder(Stream& stream) : stream_(stream) {}

  absl::StatusOr<std::unique_ptr<Recording>> Record(const std::function<absl::Status()>& work) {
    stream_.set_arena(NewArena(block_.data(), block_.size(), stream_.allocator()));
    const absl::Cleanup leave = [&] { stream_.set_arena(nullptr); };
    while (true) {
      auto recording = stream_.replays().Record(work);
      // Another thread's capture.
      if (!absl::IsAborted(recording.status())) return recording;
      std::this_thread::yield();
    }
  }

 private:
  Stream& stream_;
  const Memory block_ = Must(stream_.Allocate(1 << 20));
};

using ReplayTest = GpuTest;

TEST_F(ReplayTest, TheFirstCheckThatFailsGivesItsCountAndItsFirstElement) {
  constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
  Recorder recorder(stream());
  ReplayPrimitives& replays = stream().replays();
  std::vector<int64_t> numbers(6000, 3);
  numbers[5998] = 9;
  numbers[4001] = kLowest + 0x123456789abc;
  numbers[2] = -2;
  const Buffer x = Must(Buffer::FromHost(stream(), {DType::kI64, {3000, 2}},
                                         {reinterpret_cast<std::byte*>(numbers.data()), 48000}));
  const auto fault = [&] {
    const Fault found = Must(replays.TakeFault());
    return std::vector{found.check, found.count, found.place, found.value};
  };
  Must(replays.Check(x.view(), {1, kLowest, 9}));
  Must(replays.Check(Transposed(x.view()), {2, -2, 8}));
  Must(replays.Check(x.view(), {3, 0, 0}));
  EXPECT_THAT(fault(), testing::ElementsAre(2, 2, 2999, 9));
  EXPECT_THAT(fault(), testing::ElementsAre(0, 0, 0, 0));
  Must(replays.Check(x.view(), {4, -2, 8}));
  EXPECT_THAT(fault(), testing::ElementsAre(4, 2, 4001, numbers[4001]));
  Must(replays.Check(View{x.view().base, DType::kI32, Layout::Contiguous({7})}, {5, 0, 3}));
  EXPECT_THAT(fault(), testing::ElementsAre(5, 2, 4, -2));
}

// The product is deep and narrow, so that cuBLAS wants a workspace, which no two graphs may share.
TEST_F(ReplayTest, StreamsReplaySideBySideWithTheBitsOfTheWorkItself) {
  std::vector<std::jthread> threads(3);
  for (uint64_t seed = 0; seed < threads.size(); ++seed) {
    threads[seed] = std::jthread([seed] {
      const std::unique_ptr<Stream> own = Must(device().NewStream({}));
      const Shape shape = {1, 16, 4096};
      const Buffer a = Must(Buffer::Zeros(*own, {DType::kF64, shape}));
      const Buffer out = Must(Buffer::Zeros(*own, {DType::kF64, {1, 16, 1}}));
      const auto work = [&] {
        const double two = 2;
        LINALGD_ASSIGN_OR_RETURN(const Buffer scale,
                                 FromDoubles(*own, {DType::kF64, {}}, {&two, 1}));
        Calculation c(*own);
        const View gram = c.Matmul(a.view(), Transposed(a.view()));
        const View sums =
            c.Reduce(ReduceKind::kSum, c.Map(MapKind::kHypot, {gram, scale.view()}), {2});
        c.Copy(sums, out.view());
        return c.status();
      };
      Must(work());
      Recorder recorder(*own);
      const std::unique_ptr<Recording> recording = Must(recorder.Record(work));
      for (uint64_t round = 0; round < 5; ++round) {
        const HostArray values = test::GaussianArray(DType::kF64, shape, 100 * seed + round);
        Must(own->Upload(values.bytes(), a.view().data()));
        Must(recording->Replay());
        const HostArray replayed = Must(ToHost(*own, out.view()));
        Must(work());
        EXPECT_TRUE(test::SameBits(replayed, Must(ToHost(*own, out.view()))));
      }
    });
  }
}

TEST_F(ReplayTest, WorkThatNeedsTheHostIsRefusedAndRunsNothing) {
  const Buffer x = Must(Buffer::Zeros(stream(), {DType::kF64, {}}));
  Recorder recorder(stream());
  const std::vector<std::byte> large(4096);
  const std::function<absl::Status()> uses[] = {
      [&] { return stream().Synchronize(); }, [&] { return ToHost(stream(), x.view()).status(); },
      [&] { return Buffer::FromHost(stream(), {DType::kU8, {4096}}, large).status(); },
      [&] { return stream().Allocate(2 << 20).status(); }};
  for (const auto& use : uses) {
    const auto recording = recorder.Record([&] {
      LINALGD_RETURN_IF_ERROR(Fill(stream(), x.view(), 1));
      return use();
    });
    EXPECT_TRUE(test::Refused(recording, absl::StatusCode::kInternal, {"cannot be captured"}));
  }
  EXPECT_EQ(Must(ToHost(stream(), x.view())).ToDoubles()[0], 0);
}

TEST_F(ReplayTest, NoCaptureStartsWhileTheyAreHeldOff) {
  Recorder recorder(stream());
  CudaGraph::HoldOffCaptures();
  const auto recording = stream().replays().Record(absl::OkStatus);
  CudaGraph::AllowCaptures();
  EXPECT_TRUE(absl::IsAborted(recording.status()));
  Must(Must(recorder.Record(absl::OkStatus))->Replay());
}

}  // namespace
}  // namespace linalgd::core
