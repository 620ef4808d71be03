// The table and the compiler, neither of which needs a GPU.

#include <gtest/gtest.h>

#include <optional>
#include <set>
#include <string>

#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/batched/spectral/spectral.h"
#include "core/cuda/jit/compiler.h"
#include "tests/support/matchers.h"

namespace linalgd::core::batched {
namespace {

constexpr int64_t kMany = 100'000;

void ExpectCompiles(const std::optional<KernelSpec>& spec, int architecture) {
  ASSERT_TRUE(spec.has_value());
  const KernelSource& source = spec->Source();
  const std::string code = test::Must(Compile(source, architecture));
  EXPECT_TRUE(code.starts_with("\177ELF")) << source.name;
  EXPECT_NE(code.find(source.name), std::string::npos) << source.name;
}

// The oldest GPU of CUDA 13, which lacks the asynchronous copies, and the one that is tuned for.
TEST(CompilerTest, CompilesEveryFamilyForTuringAndHopper) {
  for (const auto& [dtype, architecture] : {std::pair{DType::kF32, 75}, {DType::kF64, 90}}) {
    for (const int n : {3, 34, 130}) {
      for (const Method method : {Method::kLu, Method::kCholesky, Method::kQr}) {
        const Factors factors{method, dtype, kMany, n, n, {}, /*column_major=*/true};
        ExpectCompiles(ChooseFactorKernel(factors), architecture);
        ExpectCompiles(ChooseSolveKernel(factors, false, 1), architecture);
        if (method == Method::kLu)
          ExpectCompiles(ChooseSolveKernel(factors, false, 40), architecture);
      }
    }
  }
}

TEST(CompilerTest, CompilesEighSvdAndRcondForTuringAndHopper) {
  for (const auto& [method, dtype, architecture] :
       {std::tuple{Method::kEigh, DType::kF32, 75}, {Method::kSvd, DType::kF64, 90}}) {
    for (const int n : {3, 100}) {
      const std::vector<KernelSpec> specs = ChooseSpectralKernels({method, dtype, kMany, n, n});
      EXPECT_EQ(specs.size(), n == 3 ? 1 : 3);
      for (const KernelSpec& spec : specs) ExpectCompiles(spec, architecture);
    }
    ExpectCompiles(ChooseSpectralKernels({method, dtype, 1, 17, 17}).back(), architecture);
    ExpectCompiles(ChooseRcondKernel({Method::kLu, dtype, kMany, 40, 40}), architecture);
  }
}

TEST(CompilerTest, CompilesComplexLuAndCholeskyForTuringAndHopper) {
  for (const auto& [dtype, architecture] : {std::pair{DType::kC64, 75}, {DType::kC128, 90}}) {
    for (const Method method : {Method::kLu, Method::kCholesky}) {
      const Factors factors{method, dtype, kMany, 7, 7};
      ExpectCompiles(ChooseFactorKernel(factors), architecture);
      EXPECT_FALSE(ChooseSolveKernel(factors, false, 1).has_value());
      EXPECT_FALSE(ChooseRcondKernel(factors).has_value());
    }
  }
}

TEST(KernelTableTest, ServesLargeBatchesOfEverySizeWithABoundedNumberOfKernels) {
  std::set<std::string> names;
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (const Method method : {Method::kLu, Method::kCholesky, Method::kQr}) {
      for (int n = 1; n <= 512; ++n) {
        const std::optional<KernelSpec> spec = ChooseFactorKernel({method, dtype, kMany, n, n});
        ASSERT_TRUE(spec.has_value()) << n;
        EXPECT_LE(spec->warps * kWarpSize, 1024);
        names.insert(spec->Source().name);
      }
    }
  }
  EXPECT_LT(names.size(), 400);
}

TEST(KernelTableTest, LeavesLargeMatricesAlone) {
  for (const Method method : {Method::kLu, Method::kCholesky, Method::kQr}) {
    for (const int64_t n : {int64_t{513}, (int64_t{1} << 32) + 4}) {
      const Factors factors{method, DType::kF32, 1, n, n};
      EXPECT_FALSE(ChooseFactorKernel(factors).has_value());
      EXPECT_FALSE(ChooseSolveKernel(factors, false, 1).has_value());
    }
  }
}

}  // namespace
}  // namespace linalgd::core::batched
