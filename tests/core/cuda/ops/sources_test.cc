// The kernels that are compiled at first use do compile, which needs no GPU.

#include "core/cuda/ops/compiled/sources.h"

#include <gtest/gtest.h>

#include <vector>

#include "core/array/type_rule.h"
#include "core/cuda/jit/compiler.h"
#include "tests/support/matchers.h"

namespace linalgd::core {
namespace {

// One of each kind that has code of its own.
constexpr DType kDTypes[] = {DType::kBool, DType::kI8,  DType::kU64,
                             DType::kF16,  DType::kF64, DType::kC64};

void ExpectToCompile(const KernelSource& source) {
  const absl::StatusOr<std::string> binary = Compile(source, 75);
  EXPECT_TRUE(binary.ok()) << source.text << binary.status();
}

TEST(SourcesTest, EveryFunctionCompilesForWhatItTakes) {
  for (const FunctionRow& row : kFunctions) {
    for (const DType dtype : kDTypes) {
      if (!Takes(row.rule, dtype)) continue;
      std::vector<View> inputs(row.arity, {nullptr, dtype, {}});
      if (row.rule.gives == TypeRule::kChosen) inputs[0].dtype = DType::kBool;
      const DType out = test::Must(ResultDType(row.rule, "x", dtype));
      ExpectToCompile(MapKernelFor(row.kind, dtype, inputs, out, 1).source);
    }
  }
}

TEST(SourcesTest, CastsCompileInPacks) {
  for (const DType from : kDTypes) {
    for (const DType to : {DType::kBool, DType::kI16, DType::kBF16, DType::kC128}) {
      if (!CheckCast(from, to).ok()) continue;
      ExpectToCompile(MapKernelFor({}, to, {View{nullptr, from, {}}}, to, 2).source);
    }
  }
}

TEST(SourcesTest, EveryReductionAndScanCompiles) {
  for (const ReductionRow& row : kReductions) {
    // These are compiled ahead of time.
    if (row.kind == ReduceKind::kMean || row.kind == ReduceKind::kNorm) continue;
    for (const DType dtype : kDTypes) {
      if (!Takes(row.rule, dtype)) continue;
      const DType out = test::Must(ResultDType(row.rule, "x", dtype));
      ExpectToCompile(FoldSource(row.kind, dtype, out, FoldInput::kPacks));
      ExpectToCompile(FoldSource(row.kind, dtype, out, FoldInput::kPartials));
      if (!row.scans) continue;
      for (const int rounds : {0, 4}) ExpectToCompile(ScanSource(row.kind, dtype, out, rounds));
    }
  }
}

TEST(SourcesTest, CompressCompilesForTheSizesOfNumbers) {
  for (const int size : {1, 2, 4, 16}) ExpectToCompile(CompressSource(size, false));
  ExpectToCompile(CompressSource(8, true));
}

}  // namespace
}  // namespace linalgd::core
