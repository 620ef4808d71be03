#include "server/objects/program_budget.h"

#include <gtest/gtest.h>

#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using server::HostMemoryCharge;
using server::ProgramBudget;

std::unordered_set<size_t> Kernels(size_t first, size_t count) {
  std::unordered_set<size_t> kernels;
  while (kernels.size() < count) kernels.insert(first++);
  return kernels;
}

TEST(ProgramBudgetTest, HostMemoryIsRefusedAtTheLimitAndComesBack) {
  const auto budget = std::make_shared<ProgramBudget>();
  HostMemoryCharge second(budget);
  {
    HostMemoryCharge first(budget);
    Must(first.Add(ProgramBudget::kMaxHostBytes));
    const HostMemoryCharge moved = std::move(first);
    EXPECT_TRUE(Refused(second.Add(1), kResourceExhausted, {"the tenant's programs hold"}));
  }
  Must(second.Add(ProgramBudget::kMaxHostBytes));
  EXPECT_FALSE(second.Add(1).ok());
}

TEST(ProgramBudgetTest, KnownKernelsAreFreeAndNewOnesAreEarnedWithTime) {
  ProgramBudget budget;
  const auto start = ProgramBudget::Clock::now();
  EXPECT_TRUE(budget.TakeCompiles(Kernels(0, ProgramBudget::kMaxCompiles), start));
  EXPECT_TRUE(budget.TakeCompiles(Kernels(5, 100), start));
  EXPECT_FALSE(budget.TakeCompiles(Kernels(5000, 1), start));
  const auto later = start + 3 * ProgramBudget::kTimePerCompile;
  EXPECT_FALSE(budget.TakeCompiles(Kernels(5000, 4), later));
  EXPECT_TRUE(budget.TakeCompiles(Kernels(5000, 3), later));
}

}  // namespace
}  // namespace linalgd::test
