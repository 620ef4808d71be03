// The ratios judge every factorization, so they must themselves tell right from wrong.
#include "tests/support/ratios.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "tests/support/host_arrays.h"

namespace linalgd::test {
namespace {

// Moves an element by 2^13 eps.
constexpr double kOff = 0x1p-40;

HostArray Square(const std::vector<double>& values) {
  return MakeArray(DType::kF64, {2, 2}, values);
}
HostArray Column(const std::vector<double>& values) {
  return MakeArray(DType::kF64, {std::ssize(values), 1}, values);
}

TEST(RatiosTest, LuNeedsTheProductAPermutationAndPivoting) {
  const HostArray a = Square({1, 2, 2, 2});
  const HostArray l = Square({1, 0, 0.5, 1});
  const auto p = [](double first, double second) {
    return MakeArray(DType::kI64, {2}, {first, second});
  };
  EXPECT_EQ(LuRatio(a, l, Square({2, 2, 0, 1}), p(1, 0)), 0);
  EXPECT_EQ(LuRatio(a, l, Square({2, 2, 0, 1 + kOff}), p(1, 0)), 8192.0 / (2 * 4));
  EXPECT_EQ(LuRatio(a, l, Square({2, NAN, 0, 1}), p(1, 0)), INFINITY);
  EXPECT_EQ(LuRatio(a, l, Square({2, 2, 0, 1}), p(1, 1)), INFINITY);
  EXPECT_EQ(LuRatio(a, Square({1, 0, 2, 1}), Square({1, 2, 0, -2}), p(0, 1)), INFINITY);
}

TEST(RatiosTest, CholeskyNeedsTheProductAndAPositiveDiagonal) {
  const HostArray a = Square({4, 2, 2, 2});
  EXPECT_EQ(CholeskyRatio(a, Square({2, 0, 1, 1})), 0);
  EXPECT_GT(CholeskyRatio(a, Square({2, 0, 1, 1 + kOff})), kRatioLimit);
  EXPECT_EQ(CholeskyRatio(a, Square({2, 0, 1, -1})), INFINITY);
}

TEST(RatiosTest, QrNeedsTheProductAndOrthogonality) {
  const HostArray a = Square({0, 3, 2, 1});
  EXPECT_EQ(QrRatio(a, Square({0, 1, 1, 0}), Square({2, 1, 0, 3})), 0);
  EXPECT_GT(QrRatio(a, Square({0, 1, 1, 0}), Square({2, 1 + kOff, 0, 3})), kRatioLimit);
  EXPECT_GT(QrRatio(a, Square({0, 2, 1, 0}), Square({2, 1, 0, 6})), kRatioLimit);
}

TEST(RatiosTest, ASolveIsAsBadAsItsWorstMatrix) {
  const HostArray a = Broadcast(Square({2, 0, 0, 2}), {2, 2, 2});
  const HostArray b = Broadcast(Column({2, 2}), {2, 2, 1});
  const HostArray x = Column({1, 1});
  EXPECT_EQ(SolveRatio(a, Stack({x, x}), b), 0);
  EXPECT_NEAR(SolveRatio(a, Stack({x, Column({1, 1 + kOff})}), b), 8192.0 / 2, 1e-6);
  EXPECT_EQ(SolveRatio(a, Stack({Column({0, 0}), x}), b), INFINITY);
  EXPECT_EQ(SolveRatio(a, Stack({Column({NAN, 1}), x}), b), INFINITY);
  EXPECT_EQ(SolveRatio(a, x, b), INFINITY);
}

TEST(RatiosTest, LeastSquaresAllowsOnlyAnOrthogonalResidual) {
  EXPECT_EQ(LeastSquaresRatio(Column({1, 1}), Column({2}), Column({1, 3})), 0);
  EXPECT_GT(LeastSquaresRatio(Column({1, 1}), Column({2 + kOff}), Column({1, 3})), kRatioLimit);
}

}  // namespace
}  // namespace linalgd::test
