// The kernels that older GPUs compile at run time do compile, and fit. That needs no GPU.

#include <elf.h>
#include <gtest/gtest.h>

#include <cstring>
#include <optional>
#include <string>

#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/batched/spectral/spectral.h"
#include "core/cuda/jit/compiler.h"
#include "core/cuda/jit/jit.h"
#include "core/cuda/runtime/gpu_model.h"
#include "tests/support/matchers.h"

namespace linalgd::core::batched {
namespace {

constexpr int64_t kMany = 100'000;

template <typename T>
T ReadAt(const std::string& bytes, size_t offset) {
  test::Must(offset + sizeof(T) <= bytes.size());
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

// Machine code is an ELF file, with a section for a kernel's static shared memory.
int StaticSharedBytes(const std::string& code) {
  const auto file = ReadAt<Elf64_Ehdr>(code, 0);
  const auto section = [&](size_t i) {
    return ReadAt<Elf64_Shdr>(code, file.e_shoff + i * file.e_shentsize);
  };
  for (int i = 0; i < file.e_shnum; ++i) {
    const std::string name = &code.at(section(file.e_shstrndx).sh_offset + section(i).sh_name);
    if (name.starts_with(".nv.shared.") && !name.starts_with(".nv.shared.reserved")) {
      return static_cast<int>(section(i).sh_size);
    }
  }
  return 0;
}

TEST(StaticSharedBytesTest, FindsWhatAKernelDeclares) {
  const KernelSource source = {"k", R"(extern "C" __global__ void k(int* x) {
    __shared__ int s[1000]; s[x[0]] = 1; x[1] = s[x[2]]; })"};
  EXPECT_EQ(StaticSharedBytes(test::Must(Compile(source, 75))), 4000);
}

class OlderGpuTest : public testing::TestWithParam<int> {
 protected:
  static const GpuModel& gpu() { return kOlderGpus[GetParam()].model; }
  // An A100 and an L4 compile the same text, and CompilerTest has f32 for a T4.
  static DType dtype() { return gpu().architecture == 89 ? DType::kF32 : DType::kF64; }

  static bool IsTaken(const std::optional<KernelSpec>& spec) {
    return spec && spec->dynamic_shared_bytes + Jit::kStaticSharedBytes <= gpu().shared_bytes;
  }

  static void ExpectFits(const std::optional<KernelSpec>& spec) {
    ASSERT_TRUE(spec.has_value());
    const KernelSource& source = spec->Source();
    const std::string code = test::Must(Compile(source, gpu().architecture));
    EXPECT_LE(StaticSharedBytes(code) + source.dynamic_shared_bytes, gpu().shared_bytes)
        << source.name;
  }

  // Of the kernels that `choose` gives, the one for the largest order that this GPU takes.
  static std::optional<KernelSpec> Largest(Method method, const auto& choose) {
    for (int n = 512; n > 0; --n) {
      const std::optional<KernelSpec> spec = choose(Factors{method, dtype(), kMany, n, n});
      if (IsTaken(spec)) return spec;
    }
    return std::nullopt;
  }
};

TEST_P(OlderGpuTest, FactorizationsFit) {
  for (const Method method : {Method::kLu, Method::kCholesky, Method::kQr}) {
    ExpectFits(ChooseFactorKernel({method, dtype(), kMany, 34, 34}));
    ExpectFits(Largest(method, ChooseFactorKernel));
  }
}

TEST_P(OlderGpuTest, SolvesAndRcondFit) {
  for (const int64_t rhs : {1, 40}) {
    ExpectFits(
        Largest(Method::kLu, [&](const Factors& f) { return ChooseSolveKernel(f, false, rhs); }));
  }
  ExpectFits(Largest(Method::kLu, ChooseRcondKernel));
}

TEST_P(OlderGpuTest, TheStagesOfEighFit) {
  for (int n = 128; n > 0; --n) {
    const std::vector<KernelSpec> stages =
        ChooseSpectralKernels({Method::kEigh, dtype(), kMany, n, n});
    if (!IsTaken(stages.at(0))) continue;
    for (const KernelSpec& stage : stages) ExpectFits(stage);
    return;
  }
  FAIL() << "no order is taken";
}

INSTANTIATE_TEST_SUITE_P(All, OlderGpuTest, testing::Range<int>(0, std::size(kOlderGpus)),
                         [](const testing::TestParamInfo<int>& gpu) {
                           return std::string(kOlderGpus[gpu.param].name);
                         });

}  // namespace
}  // namespace linalgd::core::batched
