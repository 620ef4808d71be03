// Small jobs for the kernels whose threads meet in shared memory. They need no server, whose
// warm-up racecheck cannot run.

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "core/linalg/factorization.h"
#include "core/ops/host_copy.h"
#include "core/ops/index.h"
#include "core/ops/reduce.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/ratios.h"

namespace linalgd::core {
namespace {

using test::MakeArray;
using test::Must;

class SharedMemoryTest : public GpuTest {
 protected:
  HostArray Download(const absl::StatusOr<Buffer>& buffer) {
    Must(buffer.status());
    return Must(ToHost(stream(), buffer->view()));
  }

  void CheckDecompositions(DType dtype) {
    for (const int64_t n : {3, 8, 17, 32, 65}) {
      const int64_t count = n < 32 ? 33 : 2;
      std::vector<double> values = test::GaussianArray(dtype, {count, n, n}, n).ToDoubles();
      for (int64_t i = 0; i < count * n * n; ++i)
        values[i] = values[(i / (n * n) * n + i % n) * n + i / n % n];
      const HostArray a = MakeArray(dtype, {count, n, n}, values);
      const Buffer x = Must(Buffer::FromHost(stream(), a));
      const auto eigh = Must(Factorization::Compute(stream(), Method::kEigh, x.view()));
      const auto svd = Must(Factorization::Compute(stream(), Method::kSvd, x.view()));
      const auto part = [&](const auto& f, Part which) {
        return Download(f->Extract(stream(), which, false));
      };
      EXPECT_LT(test::EighRatio(a, part(eigh, Part::kW), part(eigh, Part::kV)), test::kRatioLimit)
          << n;
      EXPECT_LT(test::SvdRatio(a, part(svd, Part::kU), part(svd, Part::kS), part(svd, Part::kVH)),
                test::kRatioLimit)
          << n;
    }
  }
};

TEST_F(SharedMemoryTest, EighAndSvdInF32) { CheckDecompositions(DType::kF32); }

TEST_F(SharedMemoryTest, EighAndSvdInF64) { CheckDecompositions(DType::kF64); }

TEST_F(SharedMemoryTest, ScansAndMasksCrossTiles) {
  constexpr int64_t kCount = 70'001;
  std::vector<double> counted(kCount);
  std::iota(counted.begin(), counted.end(), 1);
  const Buffer ones = Must(
      Buffer::FromHost(stream(), MakeArray(DType::kU8, {kCount}, std::vector<double>(kCount, 1))));
  const absl::StatusOr<Buffer> sums = Scan(stream(), ReduceKind::kSum, ones.view(), 0);
  EXPECT_EQ(Download(sums).ToDoubles(), counted);
  const View mask = {ones.view().base, DType::kBool, ones.view().layout};
  EXPECT_EQ(Download(Compress(stream(), mask, sums->view(), kCount)).ToDoubles(), counted);
}

}  // namespace
}  // namespace linalgd::core
