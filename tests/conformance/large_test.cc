// Sizes that only a GPU handles in a test's time. The data is made and checked on the device.
#include <atomic>
#include <cmath>
#include <future>
#include <vector>

#include "tests/conformance/factor_checks.h"
#include "tests/support/ratios.h"

namespace linalgd::test {
namespace {

// Past this index 32 bits wrap.
constexpr int64_t kWrap = int64_t{1} << 32;
constexpr int64_t kOrder = 16'384;

testing::AssertionResult IsAll(const absl::StatusOr<ArrayView>& view, double value) {
  const double least = Number(Must(view).Reduce(ReduceKind::kMin));
  const double most = Number(Must(view).Reduce(ReduceKind::kMax));
  if (least == value && most == value) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "lies between " << least << " and " << most;
}

// A few elements around each power of two that could wrap, and the last ones, read directly.
void ExpectSamples(const ArrayView& x, double value) {
  for (const int64_t middle : {int64_t{8}, kWrap / 4, kWrap / 2, kWrap, x.shape()[0] - 8}) {
    EXPECT_EQ(Download(x.Slice(0, middle - 8, 16)).ToDoubles(), std::vector<double>(16, value))
        << "around " << middle;
  }
}

double Norm1(const ArrayView& a) {
  return Number(
      Must(Must(Map(MapKind::kAbs, a)).Reduce(ReduceKind::kSum, 0)).Reduce(ReduceKind::kMax));
}

class LargeTest : public ServerTest {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    if (!OnGpu()) GTEST_SKIP() << "needs LINALGD_TEST_DEVICE=cuda";
    if (Status().memory_limit_bytes < int64_t{24} << 30) GTEST_SKIP() << "needs 24 GiB";
  }

  // A[i, j] = noise[i + j]. The heavy antidiagonal makes each step of LU take the last row that is
  // left, and keeps the growth so low that LAPACK's limit holds at this order too.
  static HostArray Noise(DType dtype) {
    std::vector<double> noise = GaussianArray(dtype, {2 * kOrder - 1}, 1).ToDoubles();
    noise[kOrder - 1] = 8 * std::sqrt(kOrder);
    return MakeArray(dtype, {2 * kOrder - 1}, noise);
  }
  Array Hankel(const HostArray& noise) {
    return Must(Must(Upload(noise).Strided({0, {kOrder, kOrder}, {1, 1}})).Copy());
  }
};

using LargeArrayTest = LargeTest;

TEST_F(LargeArrayTest, FillScalAndMeanAreRightToTheLastElement) {
  constexpr int64_t kTail = kWrap / 64 + 3;
  const Array x = Must(session().Zeros({kWrap + kTail}, DType::kF16));
  ExpectSamples(x, 0);
  Must(x.Fill(-0.5));
  ExpectSamples(x, -0.5);
  Must(x.Scal(-2));
  ExpectSamples(x, 1);
  EXPECT_TRUE(IsAll(x.Slice(0, 0, kWrap + kTail), 1));

  Must(Must(x.Slice(0, kWrap, kTail)).Fill(66));
  EXPECT_EQ(Number(x.Mean()), 2);
  Must(Must(x.Index(0, -1)).Fill(100));
  EXPECT_EQ(Number(x.Reduce(ReduceKind::kMax)), 100);
}

TEST_F(LargeArrayTest, APitchedViewIsRightToTheLastElement) {
  constexpr int64_t kPitch = 4096;
  constexpr int64_t kRows = kWrap / kPitch / 64 * 65;
  const Array x = Must(session().Zeros({kRows, kPitch}, DType::kF16));
  const ArrayView inner = Must(x.Slice(1, 1, kPitch - 1));
  Must(inner.Fill(4));
  Must(inner.Scal(0.25));
  EXPECT_TRUE(IsAll(inner, 1));
  EXPECT_TRUE(IsAll(x.Index(1, 0), 0));
  EXPECT_EQ(Download(inner.Index(0, -1)).ToDoubles(), std::vector<double>(kPitch - 1, 1));

  Must(Must(inner.Slice(0, kWrap / kPitch, kRows / 65)).Fill(66));
  EXPECT_EQ(Number(inner.Mean()), 2);
  EXPECT_EQ(Download(inner.Mean(0)).ToDoubles(), std::vector<double>(kPitch - 1, 2));
  const std::vector<double> row_means = Download(inner.Mean(1)).ToDoubles();
  EXPECT_EQ(row_means.front(), 1);
  EXPECT_EQ(row_means.back(), 66);
}

TEST_F(LargeArrayTest, CastAndMapAreRightToTheLastElement) {
  const Array bytes = Must(session().Full({kWrap + 1001}, 3, DType::kU8));
  ExpectSamples(bytes, 3);
  const Array x = Must(bytes.Copy(DType::kF16));
  Must(MapInto(x, MapKind::kMultiply, x, x));
  ExpectSamples(x, 9);
  EXPECT_TRUE(IsAll(x.Slice(0, 0, kWrap + 1001), 9));
}

using LargeLuTest = LargeTest;

TEST_F(LargeLuTest, MeetsLapacksRatios) {
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    SCOPED_TRACE(dtype.name());
    const HostArray noise = Noise(dtype);
    const Array a = Hankel(noise);
    const double unit = Norm1(a) * Epsilon(dtype);
    const Factorization f = Must(session().Factorize(a, Method::kLu));
    ASSERT_EQ(Must(f.Info()), Info{0});

    const std::vector<double> p = Download(f.Extract(Part::kP)).ToDoubles();
    for (int64_t i = 0; i < kOrder; ++i) ASSERT_EQ(p[i], kOrder - 1 - i);
    const Array error = Must(Matmul(Must(f.Extract(Part::kL)), Must(f.Extract(Part::kU))));
    Must(MapInto(error, MapKind::kSubtract, error, Must(a.Slice(0, -1, kOrder, -1))));
    EXPECT_LT(Norm1(error) / (kOrder * unit), kRatioLimit);

    // The residual is the host's, so it does not rest on the device's products.
    const HostArray b = GaussianArray(dtype, {kOrder}, 2);
    const std::vector<double> x = Download(f.Solve(Upload(b))).ToDoubles();
    const std::vector<double> entries = noise.ToDoubles();
    const std::vector<double> sides = b.ToDoubles();
    double residual_norm = 0;
    double x_norm = 0;
    for (int64_t i = 0; i < kOrder; ++i) {
      long double sum = sides[i];
      for (int64_t j = 0; j < kOrder; ++j) sum -= entries[i + j] * x[j];
      residual_norm += std::abs(sum);
      x_norm += std::abs(x[i]);
    }
    EXPECT_LT(residual_norm / (unit * x_norm), kRatioLimit);
  }
}

TEST_F(LargeLuTest, AnotherClientFinishesTenMeansMeanwhile) {
  Session other = Connect();
  const Array x = Must(other.Full({1 << 20}, 3.0));
  EXPECT_EQ(Number(x.Mean()), 3);
  const Array a = Hankel(Noise(DType::kF64));
  Must(session().Synchronize());
  const int64_t size = ByteCount(a.dtype(), a.shape());
  ASSERT_TRUE(
      Eventually([&](const ServerStatus& now) { return now.memory_used_bytes < 2 * size; }));

  std::atomic<bool> factorized = false;
  std::future<Factorization> f = std::async(std::launch::async, [&] {
    Factorization result = Must(session().Factorize(a, Method::kLu));
    Must(result.Info());
    factorized = true;
    return result;
  });
  // The factorization has begun once the memory for its factors is charged.
  ASSERT_TRUE(
      Eventually([&](const ServerStatus& now) { return now.memory_used_bytes >= 2 * size; }));
  for (int done = 1; done <= 10; ++done) {
    EXPECT_EQ(Number(x.Mean()), 3);
    ASSERT_FALSE(factorized) << "the factorization ended before mean " << done;
  }
  EXPECT_EQ(Must(f.get().Info()), Info{0});
}

}  // namespace
}  // namespace linalgd::test
