#include <atomic>
#include <limits>
#include <memory>
#include <thread>
#include <vector>

#include "core/runtime/memory.h"
#include "tests/support/generators.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using core::Memory;
using core::Quota;

// Counts what is out, and has no block above 2,000 bytes. Nothing reads its blocks.
class CountingAllocator final : public core::Allocator {
 public:
  absl::StatusOr<std::byte*> Allocate(int64_t size) override {
    if (size > 2000) return absl::ResourceExhaustedError("the device is full");
    held += size;
    return &block_;
  }
  void Deallocate(std::byte* /*data*/, int64_t size) override { held -= size; }

  int64_t held = 0;

 private:
  std::byte block_{};
};

TEST(QuotaTest, ChargesUpToItsLimitAndNamesTheNumbersBeyondIt) {
  Quota quota("the test's limit", 1000);
  Must(quota.Charge(600));
  EXPECT_TRUE(
      Refused(quota.Charge(401), kResourceExhausted, {"401", "the test's limit", "1000", "400"}));
  EXPECT_TRUE(Refused(quota.Charge(std::numeric_limits<int64_t>::max()), kResourceExhausted));
  Must(quota.Charge(400));
  quota.Refund(600);
  EXPECT_EQ(quota.used(), 400);
}

TEST(QuotaTest, ALowerLimitKeepsWhatIsHeldAndAdmitsNoMore) {
  Quota quota("limit", 1000);
  Must(quota.Charge(800));
  quota.set_limit(500);
  EXPECT_EQ(quota.limit(), 500);
  EXPECT_EQ(quota.used(), 800);
  EXPECT_TRUE(Refused(quota.Charge(1), kResourceExhausted, {" 0 are free"}));
  quota.Refund(800);
  Must(quota.Charge(500));
}

TEST(QuotaTest, ThreadsTogetherGetExactlyTheLimit) {
  Quota quota("limit", 30'000);
  std::atomic<int> granted = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 10'000; ++i) granted += quota.Charge(1).ok();
      });
    }
  }
  EXPECT_EQ(granted, 30'000);
  EXPECT_EQ(quota.used(), 30'000);
}

TEST(QuotaTest, NestedQuotasCountExactlyTheLiveBlocksThroughAnyRefusal) {
  ForAll(200, [] {
    const auto device = std::make_shared<CountingAllocator>();
    const auto inner = std::make_shared<Quota>("inner", Pick(0, 8000));
    const auto outer = std::make_shared<Quota>("outer", Pick(0, 8000));
    const auto allocator = core::WithQuota(core::WithQuota(device, inner), outer);
    const auto footprint = [](int64_t size) { return (size + 255) / 256 * 256; };
    std::vector<Memory> blocks(6);
    int64_t charged = 0;
    int64_t held = 0;
    for (int step = 0; step < 30; ++step) {
      const int64_t size = Pick(0, 3) == 0 ? 0 : Pick(1, 2200);
      const bool fits =
          size <= 2000 && charged + footprint(size) <= std::min(inner->limit(), outer->limit());
      absl::StatusOr<Memory> block = Memory::Allocate(allocator, size);
      Must(Refused(block, fits ? absl::StatusCode::kOk : kResourceExhausted));
      if (fits) {
        Memory& slot = blocks[Pick(0, 5)];
        charged += footprint(size) - footprint(slot.size());
        held += size - slot.size();
        slot = *std::move(block);
      }
      Must(inner->used() == charged && outer->used() == charged && device->held == held);
    }
    blocks.clear();
    Must(inner->used() == 0 && outer->used() == 0 && device->held == 0);
  });
}

TEST(MemoryTest, KeepsItsAllocatorAliveUntilItIsFreed) {
  auto allocator = std::make_shared<CountingAllocator>();
  const std::weak_ptr<CountingAllocator> watcher = allocator;
  Memory memory = Must(Memory::Allocate(std::move(allocator), 10));
  ASSERT_FALSE(watcher.expired());
  memory = Memory();
  EXPECT_TRUE(watcher.expired());
}

}  // namespace
}  // namespace linalgd::test
