#include "server/ops/work.h"

#include <gtest/gtest.h>

namespace linalgd::test {
namespace {

struct Measured {
  Method method;
  Shape shape;
  double milliseconds;
  server::OpKind kind;
};

// The times are those of linalg-bench on a Hopper, in f64.
TEST(WorkTest, AFactorizationsEstimateIsWithinTwiceItsTimeOnAGpu) {
  using enum Method;
  using enum server::OpKind;
  const Measured cases[] = {{kLu, {1 << 20, 3, 3}, 0.052, kProduct},
                            {kLu, {1 << 16, 32, 32}, 0.391, kProduct},
                            {kLu, {256, 512, 512}, 2.72, kProduct},
                            {kCholesky, {1 << 12, 128, 128}, 0.382, kProduct},
                            {kQr, {1 << 14, 64, 64}, 1.21, kProduct},
                            {kEigh, {1 << 20, 3, 3}, 0.208, kProduct},
                            {kEigh, {1 << 10, 128, 128}, 7.73, kProduct},
                            {kSvd, {1 << 18, 8, 8}, 0.634, kProduct},
                            {kSvd, {1 << 12, 64, 64}, 5.44, kProduct},
                            {kLu, {4096, 4096}, 6.58, kSteps},
                            {kLu, {16384, 16384}, 93.1, kSteps},
                            {kCholesky, {2048, 2048}, 0.39, kSteps},
                            {kCholesky, {8192, 8192}, 4.7, kSteps},
                            {kQr, {2048, 2048}, 3.09, kSteps},
                            {kQr, {8192, 8192}, 28.5, kSteps}};
  for (const Measured& measured : cases) {
    SCOPED_TRACE(std::string(Name(measured.method)) + " of " + ToString(measured.shape));
    const server::Cost cost = server::CostOf(
        server::BoundFactorize{.type = {measured.method, {DType::kF64, measured.shape}}});
    const double estimate = 1e3 * cost.flops / server::DeviceProfile::Gpu().flops_per_second;
    EXPECT_LT(estimate, 2 * measured.milliseconds);
    EXPECT_GT(estimate, measured.milliseconds / 2);
    EXPECT_EQ(cost.kind, measured.kind);
  }
}

TEST(WorkTest, ALoneSolveOfOrder16384IsShortAndAFullPassIsLong) {
  const server::DeviceQueue queue(server::DeviceProfile::Gpu());
  const FactorizationType type = {Method::kCholesky, {DType::kF64, {16384, 16384}}};
  EXPECT_FALSE(queue.IsLong({server::SolveWork(type, 1)}));
  EXPECT_TRUE(queue.IsLong({server::SolveWork(type, 64)}));
}

}  // namespace
}  // namespace linalgd::test
