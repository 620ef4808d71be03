#include "core/array/op_rules.h"

#include <cmath>
#include <limits>

#include "tests/support/generators.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

ArrayType F64(const Shape& shape) { return {DType::kF64, shape}; }
ArrayType F32(const Shape& shape) { return {DType::kF32, shape}; }

TEST(ShapeTest, BroadcastsByNumPysRules) {
  EXPECT_EQ(Must(BroadcastShapes({8, 1, 6, 1}, {7, 1, 5})), (Shape{8, 7, 6, 5}));
  EXPECT_EQ(Must(BroadcastShapes({1}, {3, 0})), (Shape{3, 0}));
  EXPECT_EQ(Must(BroadcastShapes({}, {})), Shape{});
  EXPECT_TRUE(Refused(BroadcastShapes({2}, {0}), kInvalidArgument, {"[2]", "[0]"}));
}

TEST(ShapeTest, RefusesACountWhoseBytesOverflowEvenIfEmptyOrBroadcast) {
  constexpr int64_t kHuge = int64_t{1} << 32;
  EXPECT_TRUE(Refused(CheckShape({kHuge, kHuge}), kInvalidArgument, {"too large"}));
  EXPECT_TRUE(Refused(CheckShape({0, kHuge, kHuge}), kInvalidArgument));
  EXPECT_TRUE(Refused(BroadcastShapes({kHuge, 1}, {kHuge}), kInvalidArgument));
  Must(CheckShape({kHuge, 1 << 20}));
}

TEST(ShapeTest, ANegativeAxisCountsFromTheBack) {
  EXPECT_EQ(Must(ResolveAxis(-3, {4, 5, 6})), 0);
  EXPECT_EQ(Must(ResolveAxis(2, {4, 5, 6})), 2);
  for (const int64_t axis : {int64_t{3}, int64_t{-4}, std::numeric_limits<int64_t>::min()}) {
    EXPECT_TRUE(Refused(ResolveAxis(axis, {4, 5, 6}), kInvalidArgument, {"[4, 5, 6]"}));
  }
}

TEST(OpRulesTest, CopyCastsNumbersAndBroadcastsOnlyItsSource) {
  const ArrayType opaque = {Must(DType::Opaque(8)), {3}};
  Must(CheckCopy({DType::kI8, {3}}, F64({2, 3})));
  Must(CheckCopy(opaque, opaque));
  EXPECT_TRUE(Refused(CheckCopy(F64({2, 3}), F64({3})), kInvalidArgument));
  EXPECT_TRUE(Refused(CheckCopy(opaque, F64({3})), kInvalidArgument, {"opaque8", "f64"}));
}

TEST(OpRulesTest, AnOutputTakesNeitherACastNorABroadcast) {
  Must(CheckOutput(F64({3}), F64({3})));
  EXPECT_TRUE(Refused(CheckOutput(F64({3}), F32({3})), kInvalidArgument, {"f32", "f64"}));
  EXPECT_TRUE(Refused(CheckOutput(F64({3}), F64({1, 3})), kInvalidArgument, {"[3]", "[1, 3]"}));
}

TEST(OpRulesTest, MapNeedsAsManyOperandsAsItsFunction) {
  EXPECT_EQ(Must(MapResult(MapKind::kPower, F64({2, 1}), F64({3}))).shape, (Shape{2, 3}));
  EXPECT_TRUE(Refused(MapResult(MapKind::kPower, F64({3}), {}), kInvalidArgument, {"two"}));
  EXPECT_TRUE(Refused(MapResult(MapKind::kNegate, F64({3}), F64({3})), kInvalidArgument, {"one"}));
}

TEST(OpRulesTest, OnlySumAndNormReduceNothing) {
  for (const ReduceKind kind : {ReduceKind::kSum, ReduceKind::kNorm}) {
    EXPECT_EQ(Must(ReduceResult(kind, F64({2, 0}), -1)).shape, Shape{2});
  }
  for (const ReduceKind kind : {ReduceKind::kMean, ReduceKind::kMin, ReduceKind::kMax}) {
    EXPECT_TRUE(Refused(ReduceResult(kind, F64({2, 0}), -1), kInvalidArgument));
    EXPECT_EQ(Must(ReduceResult(kind, F64({2, 0}), 0)).shape, Shape{0});
  }
}

TEST(OpRulesTest, MatmulDropsTheAxisOfAVector) {
  EXPECT_EQ(Must(MatmulResult(F64({3}), F64({3}))).shape, Shape{});
  EXPECT_EQ(Must(MatmulResult(F64({3}), F64({5, 3, 4}))).shape, (Shape{5, 4}));
  EXPECT_EQ(Must(MatmulResult(F64({5, 2, 3}), F64({3}))).shape, (Shape{5, 2}));
  EXPECT_EQ(Must(MatmulResult(F64({7, 1, 2, 3}), F64({5, 3, 4}))).shape, (Shape{7, 5, 2, 4}));
  EXPECT_TRUE(Refused(MatmulResult(F64({}), F64({3})), kInvalidArgument));
}

TEST(OpRulesTest, TheLargestOrderIs46340) {
  Must(FactorizeResult(Method::kLu, F32({46'340, 46'340}), {}));
  EXPECT_TRUE(Refused(FactorizeResult(Method::kLu, F32({46'341, 46'341}), {}), kResourceExhausted,
                      {"46341", "46340"}));
  EXPECT_TRUE(Refused(FactorizeResult(Method::kLu, F32({2, 46'340, 46'340}), {}),
                      kResourceExhausted, {"flops"}));
}

TEST(OpRulesTest, AToleranceIsForQrAndLiesFromZeroToOne) {
  Must(FactorizeResult(Method::kQr, F64({3, 2}), {.tolerance = 0}));
  for (const double tolerance : std::vector<double>{-1e-9, 1, NAN}) {
    EXPECT_TRUE(Refused(FactorizeResult(Method::kQr, F64({3, 2}), {tolerance}), kInvalidArgument));
  }
  EXPECT_TRUE(Refused(FactorizeResult(Method::kLu, F64({2, 2}), {0.1}), kInvalidArgument, {"qr"}));
}

TEST(OpRulesTest, ASolveOfATallQrTurnsEquationsIntoUnknowns) {
  const FactorizationType qr = {Method::kQr, F64({4, 7, 3})};
  EXPECT_EQ(Must(SolveResult(qr, F64({7}), {})).shape, (Shape{4, 3}));
  EXPECT_EQ(Must(SolveResult(qr, F64({5, 1, 7, 2}), {})).shape, (Shape{5, 4, 3, 2}));
  EXPECT_EQ(Must(SolveResult(qr, F64({4, 7}), {.vectors = true})).shape, (Shape{4, 3}));
  EXPECT_EQ(Must(SolveResult(qr, F64({3}), {.transpose = true})).shape, (Shape{4, 7}));
  EXPECT_EQ(Must(SolveResult(qr, F64({3}), {.factor = Part::kR})).shape, (Shape{4, 3}));
  EXPECT_TRUE(Refused(SolveResult(qr, F64({4, 7}), {}), kInvalidArgument, {"[4, 7]"}));
  EXPECT_TRUE(Refused(SolveResult(qr, F64({7}), {.vectors = false}), kInvalidArgument));
  EXPECT_TRUE(Refused(SolveResult(qr, F64({7}), {.factor = Part::kQ}), kInvalidArgument));
}

TEST(OpRulesTest, EachMethodHasItsOwnParts) {
  const FactorizationType wide = {Method::kQr, F32({4, 3, 7})};
  EXPECT_EQ(Must(ExtractResult(wide, Part::kQ)).shape, (Shape{4, 3, 3}));
  EXPECT_EQ(Must(ExtractResult(wide, Part::kR)).shape, (Shape{4, 3, 7}));
  EXPECT_TRUE(Refused(ExtractResult(wide, Part::kL), kInvalidArgument, {"Q and R"}));
  EXPECT_TRUE(Refused(RcondResult(wide), kInvalidArgument, {"3 x 7"}));
  EXPECT_EQ(Must(ExtractResult({Method::kLu, F32({3, 3})}, Part::kP)).dtype, DType::kI64);
  EXPECT_TRUE(Refused(ExtractResult({Method::kCholesky, F32({3, 3})}, Part::kU), kInvalidArgument));
}

TEST(OpRulesTest, WhateverIsAcceptedHasAValidResultWithinTheLimit) {
  const auto pick_type = [] {
    Shape shape;
    for (int64_t axes = Pick(0, 3) < 3 ? Pick(0, 3) : kMaxRank; axes > 0; --axes) {
      shape.push_back(PickOne<int64_t>({1, 1, 1, 2, 2, 0, 1 << 15, 1 << 30, int64_t{1} << 50}));
      if (!CheckShape(shape).ok()) shape.back() = 1;
    }
    return F64(shape);
  };
  ForAll(20'000, [&] {
    const ArrayType a = pick_type();
    const ArrayType b = pick_type();
    std::vector<absl::StatusOr<ArrayType>> results = {
        MapResult(MapKind::kAdd, a, b), MatmulResult(a, b),
        ReduceResult(ReduceKind::kSum, a, Pick(-2, 2))};
    if (const auto f = FactorizeResult(test::PickKind(kMethods), a, {}); f.ok()) {
      results.push_back(
          SolveResult(*f, b, {.vectors = Pick(0, 1) == 1, .transpose = Pick(0, 1) == 1}));
      results.push_back(ExtractResult(*f, test::PickKind(kParts)));
      results.push_back(RcondResult(*f));
    }
    for (const absl::StatusOr<ArrayType>& result : results) {
      if (!result.ok()) continue;
      Must(CheckShape(result->shape));
      Must(CheckElementLimit(result->shape));
    }
  });
}

}  // namespace
}  // namespace linalgd::test
