// The plans of products, and that their kernels compile. Neither needs a GPU.

#include "core/cuda/batched/product/product_table.h"

#include <gtest/gtest.h>

#include <array>
#include <optional>

#include "core/cuda/jit/compiler.h"
#include "tests/support/matchers.h"

namespace linalgd::core::batched {
namespace {

using test::Must;

constexpr int64_t kTall = 1 << 20;

// No plan reads an element.
View Batch(DType dtype, int64_t rows, int64_t columns, int64_t offset = 0) {
  alignas(16) static const std::array<std::byte, 64> kMemory = {};
  return {kMemory.data(), dtype, Layout::Contiguous({100, rows, columns}, offset)};
}

View Transposed(const View& x) { return x.With(x.layout.Transposed()); }

View FirstForAll(const View& x) {
  return x.With(Must(x.layout.Sliced(0, 0, 1).BroadcastTo(x.shape())));
}

bool IsWholePacks(const StageLayout& stage) { return stage.elements() % stage.pack == 0; }

bool FitsABlock(const SmallProductPlan& plan) {
  for (const SmallOperand& x : {plan.a, plan.b}) {
    if (x.split.each() > Split::kMostEach || !(x.broadcast || IsWholePacks(plan.StageOf(x))))
      return false;
  }
  return IsWholePacks(plan.result()) && plan.threads() <= 256 &&
         plan.shared_elements() * 16 / plan.pack <= TallProductPlan::kSharedBytes;
}

TEST(ProductTableTest, EverySmallShapeHasAPlanThatFitsABlock) {
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (int shape = 0; shape < 32 * 32 * 32; ++shape) {
      const int m = shape % 32 + 1;
      const int k = shape / 32 % 32 + 1;
      const int n = shape / 1024 + 1;
      const View a = Batch(dtype, m, k);
      const View b = Transposed(Batch(dtype, n, k));
      for (const View& left : {a, FirstForAll(a)}) {
        const std::optional<SmallProductPlan> plan = PlanSmallProduct(left, b, Batch(dtype, m, n));
        ASSERT_TRUE(plan && FitsABlock(*plan)) << left.layout << " times " << b.layout;
      }
    }
  }
}

TEST(ProductTableTest, EveryTallShapeHasAPlanThatFitsABlock) {
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (int shape = 0; shape < 64 * 64; ++shape) {
      const std::optional<TallProductPlan> plan = PlanTallProduct(
          Transposed(Batch(dtype, kTall, shape % 64 + 1)), Batch(dtype, kTall, shape / 64 + 1, 4));
      ASSERT_TRUE(plan.has_value()) << shape;
      const int height = plan->height();
      const int stage = plan->RowsOf(plan->a, height).room() + plan->RowsOf(plan->b, height).room();
      ASSERT_GT(height, 0) << shape;
      ASSERT_LE(2 * stage * dtype.size(), TallProductPlan::kSharedBytes) << shape;
      ASSERT_LE(plan->a.threads * plan->b.threads, TallProductPlan::kThreads) << shape;
      ASSERT_LE(plan->a.each() * plan->b.each() * dtype.size(), 256) << shape;
    }
  }
}

TEST(ProductTableTest, LeavesOtherProductsAlone) {
  const View x = Batch(DType::kF32, 3, 3);
  const View shifted = Batch(DType::kF32, 3, 3, 9);
  const View wide = Batch(DType::kF32, 3, 33);
  EXPECT_FALSE(PlanSmallProduct(shifted, x, x));
  EXPECT_FALSE(PlanSmallProduct(x, x, shifted));
  EXPECT_FALSE(PlanSmallProduct(x, wide.With(wide.layout.Sliced(2, 0, 3)), x));
  EXPECT_FALSE(PlanSmallProduct(x, x.With({0, x.shape(), {18, 3, 1}}), x));
  EXPECT_FALSE(PlanSmallProduct(x, wide, wide));
  EXPECT_FALSE(PlanSmallProduct(wide, Transposed(wide), x));
  const View complex = Batch(DType::kC64, 3, 3);
  EXPECT_FALSE(PlanSmallProduct(complex, complex, complex));

  const View tall = Batch(DType::kF32, kTall, 3);
  EXPECT_FALSE(PlanTallProduct(Batch(DType::kF32, 3, kTall), tall));
  EXPECT_FALSE(PlanTallProduct(Transposed(tall), Batch(DType::kF32, kTall, 65)));
  EXPECT_FALSE(PlanTallProduct(Transposed(tall), Batch(DType::kF32, kTall, 3, 3)));
  const View odd = Batch(DType::kF32, kTall + 1, 3);
  EXPECT_FALSE(PlanTallProduct(Transposed(odd), odd));
}

TEST(ProductTableTest, TheKernelsCompileForTuringAndHopper) {
  for (const auto& [dtype, architecture] : {std::pair{DType::kF32, 75}, {DType::kF64, 90}}) {
    const View x = Batch(dtype, 18, 18);
    const std::optional<SmallProductPlan> small = PlanSmallProduct(FirstForAll(x), x, x);
    const View rows = Batch(dtype, kTall, 40);
    const std::optional<TallProductPlan> tall = PlanTallProduct(Transposed(rows), rows);
    ASSERT_TRUE(small && tall && tall->same);
    Must(Compile(SourceOf(*small), architecture));
    Must(Compile(SourceOf(*tall), architecture));
  }
}

}  // namespace
}  // namespace linalgd::core::batched
