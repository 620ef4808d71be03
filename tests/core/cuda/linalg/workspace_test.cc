// Up to order 128, eigh and SVD need no more workspace than their input's size or 64 MiB.

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>

#include "core/linalg/calculation.h"
#include "core/linalg/factorization.h"
#include "core/ops/host_copy.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::core {
namespace {

using test::Must;

class SpectralWorkspaceTest : public GpuTest {
 protected:
  // Matrix i is i + 1 times the identity, so its values show if it has taken another's place.
  void ExpectFits(Method method, DType dtype, int64_t count, int64_t n) {
    const DType real = dtype.real();
    Calculation c(stream());
    const MutableView ones = c.New({real, {count}});
    c.Fill(ones, 1);
    const View numbers = c.RunningSums(ones).With({0, {count, 1, n}, {1, 0, 0}});
    const MutableView a = c.New({dtype, {count, n, n}});
    c.Fill(a, 0);
    c.Copy(numbers, DiagonalRows(a));
    Must(c.status());
    const HostArray expected = Must(ToHost(stream(), numbers.With(numbers.layout.Indexed(1, 0))));

    for (const bool values_only : {false, true}) {
      SCOPED_TRACE(testing::Message() << Name(method) << " of " << dtype.name() << a.layout
                                      << (values_only ? ", values only" : ""));
      const int64_t input = ByteCount(dtype, a.shape());
      const int64_t bases = values_only ? 0 : method == Method::kSvd ? 2 : 1;
      const int64_t result =
          bases * input + ByteCount(real, {count, n}) + ByteCount(DType::kI32, {count});
      const auto quota =
          std::make_shared<Quota>("the limit", result + std::max<int64_t>(input, 64 << 20));
      const std::unique_ptr<Stream> limited = Must(device().NewStream({quota}));
      const auto f =
          Must(Factorization::Compute(*limited, method, a, {.values_only = values_only}));
      const Buffer values =
          Must(f->Extract(*limited, method == Method::kSvd ? Part::kS : Part::kW));
      EXPECT_TRUE(
          test::SameValues(Must(ToHost(*limited, values.view())), expected, 8 * real.epsilon()));
    }
  }
};

TEST_F(SpectralWorkspaceTest, RealBatchesFit) {
  ExpectFits(Method::kEigh, DType::kF64, 256, 64);
  ExpectFits(Method::kSvd, DType::kF32, 128, 128);
}

TEST_F(SpectralWorkspaceTest, LargerMatricesGoInPiecesThatFit) {
  ExpectFits(Method::kEigh, DType::kF64, 250, 200);
  ExpectFits(Method::kSvd, DType::kF32, 100, 200);
}

TEST_F(SpectralWorkspaceTest, ComplexBatchesFit) {
  for (const Method method : {Method::kEigh, Method::kSvd}) {
    ExpectFits(method, DType::kC128, 40'000, 8);
    ExpectFits(method, DType::kC64, 8192, 32);
  }
  ExpectFits(Method::kEigh, DType::kC128, 1024, 33);
  ExpectFits(Method::kEigh, DType::kC128, 256, 128);
}

}  // namespace
}  // namespace linalgd::core
