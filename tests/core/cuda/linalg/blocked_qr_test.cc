// The blocked QR, called directly. Its tuning takes small matrices along the paths of large ones.

#include "core/cuda/linalg/qr/blocked_qr.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "core/linalg/factorization.h"
#include "core/ops/host_copy.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::core {
namespace {

using test::GaussianArray;
using test::kRatioLimit;
using test::Must;

constexpr QrTuning kTrees = {.cluster = 1};
constexpr QrTuning kTwoLevels = {
    .block = 32, .most_for_narrow_blocks = 100, .most_for_one_level = 0};
constexpr QrTuning kSplitAndAhead = {
    .shortest_part = 32, .block = 64, .most_for_one_level = 0, .fewest_to_look_ahead = 0};

class BlockedQrTest : public GpuTest, public testing::WithParamInterface<DType> {
 protected:
  static DType dtype() { return GetParam(); }
  // The most rows of a panel in one block.
  static int64_t BlockRows() { return 4096 / dtype().size(); }

  static std::unique_ptr<Factorization> Factorize(Stream& on, const View& a,
                                                  const QrTuning& tuning) {
    const FactorizationType type = Must(FactorizeResult(Method::kQr, a.type(), {}));
    Factors f = Factors::For(type);
    Must(f.Allocate(on));
    const View batch = a.With(Layout::Contiguous({f.count, f.rows, f.columns}));
    Must(FactorBlockedQr(static_cast<CudaStream&>(on), batch, f, tuning));
    return Must(Factorization::Adopt(on, type, std::move(f)));
  }

  std::unique_ptr<Factorization> Factorize(const HostArray& a, const QrTuning& tuning) {
    return Factorize(stream(), Must(Buffer::FromHost(stream(), a)).view(), tuning);
  }

  HostArray Download(const View& x) { return Must(ToHost(stream(), x)); }
  std::vector<double> Info(const Factorization& f) { return Download(f.Info()).ToDoubles(); }

  // Q x or Q^T x, for x [count, rows, columns].
  HostArray Applied(const Factorization& f, bool transpose, const HostArray& x) {
    const Buffer result = Must(Buffer::FromHost(stream(), x));
    Must(ApplyQInPanels(static_cast<CudaStream&>(stream()), f.factors(), transpose, result.view()));
    return Download(result.view());
  }

  // The host makes Q, by LAPACK's rules for the stored arrays.
  double Ratio(const Factorization& qr, const HostArray& a) {
    const Factors& f = qr.factors();
    const int64_t k = f.steps();
    const HostArray packed = Download(f.packed_view());
    const std::vector<double> tau =
        Download({f.tau.data(), dtype(), Layout::Contiguous({f.count, k})}).ToDoubles();
    std::vector<HostArray> qs;
    std::vector<HostArray> rs;
    for (int64_t matrix = 0; matrix < f.count; ++matrix) {
      std::vector<double> v = test::Item(packed, matrix).ToDoubles();
      test::Matrix r(k, f.columns);
      test::Matrix q(f.rows, k);
      for (int64_t j = k - 1; j >= 0; --j) {
        std::copy(&v[j * f.columns + j], v.data() + (j + 1) * f.columns, &r(j, j));
        v[j * f.columns + j] = q(j, j) = 1;
        for (int64_t c = j; c < k; ++c) {
          double dot = 0;
          for (int64_t i = j; i < f.rows; ++i) dot += v[i * f.columns + j] * q(i, c);
          dot *= tau[matrix * k + j];
          for (int64_t i = j; i < f.rows; ++i) q(i, c) -= dot * v[i * f.columns + j];
        }
      }
      qs.push_back(test::MakeArray(dtype(), {f.rows, k}, q.values));
      rs.push_back(test::MakeArray(dtype(), {k, f.columns}, r.values));
    }
    return test::QrRatio(a, test::Stack(qs), test::Stack(rs));
  }

  void ExpectAccurate(const Shape& shape, const QrTuning& tuning) {
    SCOPED_TRACE(ToString(shape));
    const HostArray a = GaussianArray(dtype(), shape, 1);
    const auto f = Factorize(a, tuning);
    EXPECT_EQ(Info(*f), std::vector<double>(shape[0], 0));
    EXPECT_LT(Ratio(*f, a), kRatioLimit);
  }

  // In one batch, and each judged by itself.
  void ExpectEveryKind(int64_t rows, int64_t columns, const QrTuning& tuning) {
    SCOPED_TRACE(ToString(Shape{rows, columns}));
    const auto kinds = test::TestMatrices(Method::kQr, dtype(), rows, columns);
    std::vector<HostArray> items;
    items.reserve(kinds.size());
    for (const test::TestMatrix& kind : kinds) items.push_back(kind.a);
    const HostArray a = test::Stack(items);
    const auto f = Factorize(a, tuning);
    const std::vector<double> info = Info(*f);
    for (size_t i = 0; i < kinds.size(); ++i) {
      if (kinds[i].kind == test::MatrixKind::kNearlySingular) continue;
      EXPECT_EQ(info[i], kinds[i].info) << Name(kinds[i].kind);
    }
    EXPECT_LT(Ratio(*f, a), kRatioLimit);
  }
};

// The tests whose names start with "Panels" call none of the vendor's routines, so that racecheck
// can watch them.

TEST_P(BlockedQrTest, PanelsOfOneBlockFactorize) {
  for (const Shape& shape : {Shape{3, 1, 1}, Shape{2, 5, 3}, Shape{1, 32, 32}, Shape{2, 33, 33},
                             Shape{1, 97, 70}, Shape{2, 40, 131}, Shape{1, BlockRows(), 37}}) {
    ExpectAccurate(shape, {});
  }
}

TEST_P(BlockedQrTest, PanelsOfAClusterFactorize) {
  ExpectAccurate({1, BlockRows() + 1, 35}, {});
  ExpectAccurate({5, 2 * BlockRows() + 9, 6}, {});
  ExpectAccurate({1, 16 * BlockRows(), 5}, {});
}

TEST_P(BlockedQrTest, PanelsOfATreeFactorize) {
  // The last leaf has fewer rows than columns. The second matrix takes three levels.
  ExpectAccurate({2, BlockRows() + 3, 39}, kTrees);
  ExpectAccurate({1, BlockRows() * BlockRows() / 32 + 1, 5}, kTrees);
}

TEST_P(BlockedQrTest, PanelsApplyQAndItsTranspose) {
  for (const Shape& shape : {Shape{2, 300, 45}, Shape{1, 70, 70}, Shape{1, 1500, 3}}) {
    SCOPED_TRACE(ToString(shape));
    const HostArray a = GaussianArray(dtype(), shape, 1);
    const auto f = Factorize(a, {});
    std::vector<double> triangle = Download(f->factors().packed_view()).ToDoubles();
    for (int64_t i = 0; i < std::ssize(triangle); ++i) {
      if (i / shape[2] % shape[1] > i % shape[2]) triangle[i] = 0;
    }
    const HostArray r = test::MakeArray(dtype(), shape, triangle);
    const double tolerance = kRatioLimit * std::sqrt(shape[1]) * test::Epsilon(dtype());
    EXPECT_TRUE(test::SameValues(Applied(*f, true, a), r, 0, tolerance));
    EXPECT_TRUE(test::SameValues(Applied(*f, false, r), a, 0, tolerance));
  }
}

TEST_P(BlockedQrTest, BlocksOfPanelsFactorize) {
  for (const Shape& shape : {Shape{1, 261, 170}, Shape{3, 131, 97}, Shape{2, 70, 200}}) {
    ExpectAccurate(shape, kTwoLevels);
  }
  ExpectAccurate({1, 270, 230}, kSplitAndAhead);
  ExpectAccurate({2, 301, 100}, kSplitAndAhead);
  ExpectAccurate({1, 70, 200}, kSplitAndAhead);
}

TEST_P(BlockedQrTest, EveryKindOfMatrixPasses) {
  ExpectEveryKind(70, 70, {});
  ExpectEveryKind(90, 70, kTwoLevels);
  ExpectEveryKind(BlockRows() + 40, 34, {});
  ExpectEveryKind(BlockRows() + 40, 34, kTrees);
}

// Equal columns leave rounding errors, then errors of those, and so on until squares underflow.
TEST_P(BlockedQrTest, MatricesOfRankOneAndZeroHaveTrueFactors) {
  const Shape shape = {1, BlockRows() + 40, 40};
  for (const QrTuning& tuning : {QrTuning{}, kTrees}) {
    for (const double value : {0.0, 0.1}) {
      std::vector<double> values(ElementCount(shape), value);
      values.back() = 1;
      const HostArray a = test::MakeArray(dtype(), shape, values);
      const auto f = Factorize(a, tuning);
      EXPECT_EQ(Info(*f)[0], value == 0 ? 1 : 2);
      EXPECT_LT(Ratio(*f, a), kRatioLimit) << value;
    }
  }
}

TEST_P(BlockedQrTest, ScalingAColumnScalesItsRAndNothingElse) {
  const Shape shape = {1, BlockRows() + 40, 36};
  const int largest = dtype() == DType::kF32 ? 100 : 990;
  const auto scaled = [&](const HostArray& x, bool triangle) {
    std::vector<double> values = x.ToDoubles();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const int column = static_cast<int>(i % shape[2]);
      if (triangle && i / shape[2] > column) continue;
      values[i] = std::ldexp(values[i], (column % 9 - 4) * largest / 4);
    }
    return test::MakeArray(dtype(), shape, values);
  };
  const HostArray a = GaussianArray(dtype(), shape, 1);
  for (const QrTuning& tuning : {QrTuning{}, kTrees}) {
    const HostArray plain = Download(Factorize(a, tuning)->factors().packed_view());
    const auto f = Factorize(scaled(a, false), tuning);
    EXPECT_EQ(Info(*f)[0], 0);
    EXPECT_TRUE(test::SameValues(Download(f->factors().packed_view()), scaled(plain, true)));
  }
}

TEST_P(BlockedQrTest, OneBadMatrixChangesNoBitOfTheOthers) {
  const Shape shape = {3, BlockRows() + 40, 50};
  const HostArray a = GaussianArray(dtype(), shape, 1);
  std::vector<double> values = a.ToDoubles();
  values[values.size() / 2 + 7] = std::numeric_limits<double>::quiet_NaN();
  for (const QrTuning& tuning : {kTrees, kTwoLevels}) {
    const HostArray good = Download(Factorize(a, tuning)->factors().packed_view());
    const auto f = Factorize(test::MakeArray(dtype(), shape, values), tuning);
    EXPECT_EQ(Info(*f), (std::vector<double>{0, kInfoNotFinite, 0}));
    const HostArray spoilt = Download(f->factors().packed_view());
    for (const int i : {0, 2}) {
      EXPECT_TRUE(test::SameBits(test::Item(spoilt, i), test::Item(good, i)));
    }
  }
}

TEST_P(BlockedQrTest, RandomShapesAndTuningsPass) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto from_one_to = [&](int64_t most) { return static_cast<int>(random() % most) + 1; };
  for (int trial = 0; trial < 12; ++trial) {
    const Shape shape = {from_one_to(3), from_one_to(trial % 3 == 0 ? 3 * BlockRows() : 200),
                         from_one_to(130)};
    ExpectAccurate(shape, {.cluster = from_one_to(3),
                           .most_for_small_blocks = from_one_to(3),
                           .update_blocks = from_one_to(5) - 1,
                           .shortest_part = int64_t{32} * from_one_to(4),
                           .block = int64_t{32} * from_one_to(2),
                           .most_for_one_level = from_one_to(5000),
                           .fewest_to_look_ahead = from_one_to(130)});
  }
}

TEST_P(BlockedQrTest, FitsInItsStatedWorkspace) {
  for (const Shape& shape : {Shape{2, 128, 700}, Shape{3, 128, 33}, Shape{1, 2100, 200}}) {
    const int64_t bytes = ByteCount(dtype(), shape);
    const auto quota = std::make_shared<Quota>("the limit", 2 * bytes + bytes * 6 / 10);
    const std::unique_ptr<Stream> limited = Must(device().NewStream({quota}));
    const Buffer a = Must(Buffer::FromHost(*limited, GaussianArray(dtype(), shape, 1)));
    const auto f = Factorize(*limited, a.view(), {.update_blocks = 0, .most_for_one_level = 0});
    EXPECT_EQ(Must(ToHost(*limited, f->Info())).ToDoubles(), std::vector<double>(shape[0], 0));
    EXPECT_LE(quota->used(), 2 * bytes + bytes / 50);
  }
}

TEST_P(BlockedQrTest, ManyStreamsAtOnceGiveTheBitsOfOneAlone) {
  const Buffer a = Must(Buffer::FromHost(stream(), GaussianArray(dtype(), {1, 2500, 300}, 1)));
  const HostArray alone =
      Download(Factorize(stream(), a.view(), kSplitAndAhead)->factors().packed_view());
  std::vector<std::unique_ptr<Stream>> streams(32);
  std::vector<std::unique_ptr<Factorization>> results;
  for (std::unique_ptr<Stream>& other : streams) {
    other = Must(device().NewStream({}));
    results.push_back(Factorize(*other, a.view(), kSplitAndAhead));
  }
  for (size_t i = 0; i < streams.size(); ++i) {
    EXPECT_TRUE(
        test::SameBits(Must(ToHost(*streams[i], results[i]->factors().packed_view())), alone));
  }
}

INSTANTIATE_TEST_SUITE_P(Reals, BlockedQrTest, testing::Values(DType::kF32, DType::kF64),
                         [](const auto& param) { return param.param.name(); });

}  // namespace
}  // namespace linalgd::core
