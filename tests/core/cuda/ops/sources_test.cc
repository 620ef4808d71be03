// The kernels that are compiled at first use do compile, which needs no GPU.

#include "core/cuda/ops/compiled/sources.h"

#include <gtest/gtest.h>

#include <vector>

#include "core/array/type_rule.h"
#include "core/cuda/jit/compiler.h"
#include "core/cuda/ops/fused/sources.h"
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

using Node = Expression::Node;

// where(x < 0, -x, x * x) with a constant for the 0, cast to `dtype`.
Expression ExpressionOf(DType input, DType dtype) {
  Expression expression;
  const int x = expression.AddCast(expression.Add({Node::kInput, input}), DType::kF16);
  const int zero = expression.AddConstant(DType::kF16, {});
  const int less = expression.Add({Node::kFunction, DType::kBool, {x, zero}, MapKind::kLess});
  const int negated = expression.Add({Node::kFunction, DType::kF16, {x}, MapKind::kNegate});
  const int square = expression.Add({Node::kFunction, DType::kF16, {x, x}, MapKind::kMultiply});
  expression.AddCast(
      expression.Add({Node::kFunction, DType::kF16, {less, negated, square}, MapKind::kWhere}),
      dtype);
  return expression;
}

TEST(SourcesTest, FusedMapsCompileWithAndWithoutPacksAndInputs) {
  for (const DType dtype : kDTypes) {
    ExpectToCompile(
        FusedMapSource(ExpressionOf(dtype.real(), dtype), dtype.size() == 8 ? 2 : 4, 3));
    Expression constant;
    const int x = constant.AddConstant(dtype, {});
    constant.Add({Node::kFunction, dtype, {x, x}, MapKind::kAdd});
    ExpectToCompile(FusedMapSource(constant, 1, 0));
  }
}

TEST(SourcesTest, AFusedMapWithExtrasIsAKernelOfItsOwn) {
  const Expression alone = ExpressionOf(DType::kF32, DType::kF32);
  Expression joined = alone;
  joined.extras = {1, 3};
  EXPECT_NE(joined.Form(), alone.Form());
  for (const int pack : {1, 4}) ExpectToCompile(FusedMapSource(joined, pack, 1));
}

TEST(SourcesTest, EveryFusedReductionCompiles) {
  for (const ReductionRow& row : kReductions) {
    for (const DType dtype : {DType::kBool, DType::kF16, DType::kF64}) {
      if (!Takes(row.rule, dtype)) continue;
      const DType out = test::Must(ResultDType(row.rule, "x", dtype));
      const int rank = dtype == DType::kF16 ? 0 : 2;
      ExpectToCompile(
          FusedFoldSource(row.kind, ExpressionOf(DType::kI8, dtype), out, rank / 2, rank));
    }
  }
}

TEST(SourcesTest, AFusedKernelDoesNotDependOnItsConstantsAndDoesNotContract) {
  const Expression first = ExpressionOf(DType::kF32, DType::kF32);
  Expression second = first;
  second.constants[0].bytes[0] = std::byte{7};
  EXPECT_EQ(first.Form(), second.Form());
  EXPECT_EQ(FusedMapSource(first, 1, 1), FusedMapSource(second, 1, 1));
  EXPECT_FALSE(FusedMapSource(first, 1, 1).contracts);
}

TEST(SourcesTest, CompressCompilesForTheSizesOfNumbers) {
  for (const int size : {1, 2, 4, 16}) ExpectToCompile(CompressSource(size, false));
  ExpectToCompile(CompressSource(8, true));
}

}  // namespace
}  // namespace linalgd::core
