// Jacobi's SVD and the eigh by merges.

#include "core/cuda/batched/spectral/spectral.h"

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "tests/core/cuda/batched/fixture.h"
#include "tests/support/ratios.h"
#include "tests/support/spectra.h"

namespace linalgd::core {
namespace {

using test::Item;
using test::Must;

class ParallelIterationTest : public BatchedTest {
 protected:
  // Eigh has its vectors in both `u` and `vh`.
  struct Results {
    std::vector<double> info;
    HostArray values;
    HostArray u;
    HostArray vh;
  };

  static std::vector<test::HardMatrix> Hard(uint64_t seed = 1) {
    return test::HardMatrices(method(), dtype(), rows(), rows(), seed);
  }
  static std::vector<HostArray> Arrays(const std::vector<test::HardMatrix>& matrices) {
    std::vector<HostArray> arrays(matrices.size());
    std::ranges::transform(matrices, arrays.begin(), &test::HardMatrix::a);
    return arrays;
  }

  Results Decompose(const std::vector<HostArray>& matrices, bool values_only = false) {
    Factors f = {method(), dtype(), std::ssize(matrices), rows(), rows()};
    f.values_only = values_only;
    Must(f.Allocate(stream()));
    const Buffer a = Upload(test::Stack(matrices));
    EXPECT_TRUE(Must(batched::Decompose(static_cast<CudaStream&>(stream()), a.view(), f)));
    Results results = {
        Download({f.info.data(), DType::kI32, Layout::Contiguous({f.count})}).ToDoubles(),
        Download(f.values_view())};
    if (values_only) return results;
    results.vh = Download(f.right_view());
    results.u = test::Transposed(method() == Method::kSvd ? Download(f.left_view()) : results.vh);
    return results;
  }

  static void ExpectAccurate(const HostArray& a, const Results& r, int64_t i) {
    EXPECT_EQ(r.info[i], 0);
    const double ratio = method() == Method::kSvd
                             ? test::SvdRatio(a, Item(r.u, i), Item(r.values, i), Item(r.vh, i))
                             : test::EighRatio(a, Item(r.values, i), Item(r.u, i));
    EXPECT_LT(ratio, test::kRatioLimit);
  }
};

TEST_P(ParallelIterationTest, TakesFewMatricesAndLeavesManyEighs) {
  const auto last_kernel = [](int64_t count) {
    return batched::ChooseSpectralKernels({method(), dtype(), count, rows(), rows()})
        .back()
        .Source()
        .name;
  };
  const bool svd = method() == Method::kSvd;
  EXPECT_THAT(last_kernel(512), testing::StartsWith(svd ? "JacobiSvd" : "StagedMerge"));
  EXPECT_EQ(last_kernel(1025) == last_kernel(512), svd);
}

TEST_P(ParallelIterationTest, MeetsLapacksRatiosBesideBadMatrices) {
  const std::vector<test::HardMatrix> hard = Hard();
  const double huge = dtype() == DType::kF32 ? 3e38 : 1e308;
  const std::vector<double> bad = {NAN, INFINITY, huge};
  std::vector<HostArray> batch = Arrays(hard);
  for (const double value : bad) {
    batch.insert(batch.begin() + 1, test::MakeArray(dtype(), {rows(), rows()},
                                                    std::vector<double>(rows() * rows(), value)));
  }
  const auto check = [&] {
    const Results results = Decompose(batch);
    for (size_t i = 1; i <= bad.size(); ++i) EXPECT_EQ(results.info[i], -1);
    for (size_t i = 0; i < hard.size(); ++i) {
      SCOPED_TRACE(absl::StrCat(hard[i].name, " among ", batch.size()));
      ExpectAccurate(hard[i].a, results, i == 0 ? 0 : i + bad.size());
    }
  };
  check();
  // So many eighs take the serial iteration.
  batch.resize(1025, hard[0].a);
  check();
}

// Copies of a block that are joined weakly or not at all have values in tight clusters, and columns
// that cancel exactly.
TEST_P(ParallelIterationTest, MeetsThemOnRepeatedBlocks) {
  const int64_t n = rows();
  const double epsilon = dtype().epsilon();
  std::vector<HostArray> batch;
  for (const int64_t size : {2, 7}) {
    for (const double glue : {0.0, 4 * epsilon, 300 * epsilon, std::sqrt(epsilon)}) {
      std::vector<double> a(n * n);
      for (int64_t i = 0; i < n; ++i) {
        a[i * n + i] = size == 2 ? 1 : std::abs(i % size - size / 2);
        if (i > 0) a[i * n + i - 1] = a[(i - 1) * n + i] = i % size == 0 ? glue : 1;
      }
      batch.push_back(test::MakeArray(dtype(), {n, n}, a));
    }
  }
  const Results results = Decompose(batch);
  for (size_t i = 0; i < batch.size(); ++i) {
    SCOPED_TRACE(i);
    ExpectAccurate(batch[i], results, i);
  }
}

TEST_P(ParallelIterationTest, BitsDoNotDependOnTheNeighbours) {
  std::vector<HostArray> batch = Arrays(Hard(2));
  const Results before = Decompose(batch);
  batch.erase(batch.begin());
  const Results after = Decompose(batch);
  for (size_t i = 0; i < batch.size(); ++i) {
    for (const auto part : {&Results::values, &Results::u, &Results::vh}) {
      EXPECT_TRUE(test::SameBits(Item(after.*part, i), Item(before.*part, i + 1))) << i;
    }
  }
  if (method() == Method::kEigh) {
    EXPECT_TRUE(test::SameValues(Decompose(batch, /*values_only=*/true).values, after.values,
                                 rows() * dtype().epsilon()));
  }
}

// Each size of group, full and with idle threads, at even and at odd orders.
std::vector<Problem> Problems() {
  std::vector<Problem> problems;
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (const int n : {7, 8, 9, 16, 20, 21, 32}) problems.push_back({Method::kSvd, dtype, n, n});
    for (const int n : {9, 16, 17, 32, 65, 128}) problems.push_back({Method::kEigh, dtype, n, n});
  }
  return problems;
}

INSTANTIATE_TEST_SUITE_P(, ParallelIterationTest, testing::ValuesIn(Problems()), ProblemName);

}  // namespace
}  // namespace linalgd::core
