// Each elementwise function, against the host's own arithmetic.
#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/conformance/function_model.h"
#include "tests/conformance/model.h"
#include "tests/support/generators.h"

namespace linalgd::test {
namespace {

using enum MapKind;

// Complex arithmetic gets finite numbers, and functions of one also both sides of the axes.
Values Arguments(const FunctionRow& row, DType dtype) {
  if (!dtype.is_complex()) return EdgeValues(dtype);
  std::vector<long double> parts = {-2.5, -0.75, 0x1p-7, 0.3125, 3};
  if (row.arity == 1) parts.insert(parts.end(), {0.0, -0.0, 1.25, -30});
  if (row.rule.gives == TypeRule::kBool) parts = {0.0, -0.0, 1, INFINITY, NAN};
  Values values;
  for (const long double real : parts) {
    for (const long double imaginary : parts) values.emplace_back(real, imaginary);
  }
  return values;
}

testing::AssertionResult Agrees(MapKind kind, DType dtype, const HostArray& actual,
                                const HostArray& expected) {
  const auto among = [&](std::initializer_list<MapKind> kinds) {
    return std::ranges::count(kinds, kind) > 0;
  };
  if (!IsInexact(expected.dtype())) return SameBits(actual, expected);
  const double tiny = EdgeValues(dtype)[2].real();
  if (dtype.is_complex()) {
    return SameValues(actual, expected, (kind == kPower ? 256 : 16) * dtype.epsilon(), tiny);
  }
  // Either zero may be the smaller one.
  if (among({kMinimum, kMaximum})) return SameValues(actual, expected, 1e-30);
  if (among({kAdd, kSubtract, kMultiply, kDivide, kNegate, kAbs, kSqrt, kRemainder, kCopysign,
             kNextafter, kSign, kFloor, kCeil, kTrunc, kRound, kWhere})) {
    return SameValues(actual, expected);
  }
  const double relative = (dtype.size() == 2 ? 2 : 16) * dtype.epsilon();
  // These two lose digits near their zeros.
  return SameValues(actual, expected, relative, among({kLgamma, kLogaddexp}) ? relative : 2 * tiny);
}

class FunctionTest : public PrimitiveTest, public testing::WithParamInterface<int> {};

TEST_P(FunctionTest, AgreesWithTheHostOnEachPairOfEdgeValues) {
  const FunctionRow& row = kFunctions[GetParam()];
  for (const DType dtype : SomeDTypesOf(row.rule, GetParam())) {
    const Values arguments = Arguments(row, dtype);
    const int64_t count = std::ssize(arguments);
    const Shape shape = {row.arity == 1 ? 3 : count, count};
    std::vector<HostArray> operands = {Broadcast(ArrayOf(dtype, {count}, arguments), shape)};
    if (row.arity > 1) operands.push_back(Transposed(operands[0]));
    if (row.arity > 2) operands.insert(operands.begin(), SmallNumbers(DType::kBool, shape, 1));
    std::vector<Array> arrays;
    arrays.reserve(operands.size());
    for (const HostArray& operand : operands) arrays.push_back(Upload(operand));
    const HostArray result =
        Download(MapOperands(row.kind, std::vector<ArrayView>(arrays.begin(), arrays.end())));
    EXPECT_TRUE(Agrees(row.kind, dtype, result, ModelMap(row.kind, operands))) << dtype.name();
  }
}

INSTANTIATE_TEST_SUITE_P(All, FunctionTest, testing::Range<int>(0, std::size(kFunctions)),
                         [](const auto& param) { return kFunctions[param.param].name; });

struct Mixture {
  MapKind kind;
  std::vector<DType> operands;
  DType dtype;
};

// Each size of element, read and written beside others.
std::vector<Mixture> Mixtures() {
  using D = DType;
  return {{kAdd, {D::kF32, D::kF64}, D::kF64},
          {kSubtract, {D::kU8, D::kI8}, D::kI16},
          {kMultiply, {D::kBool, D::kC64}, D::kC128},
          {kMultiply, {D::kI64, D::kI32}, D::kU8},
          {kDivide, {D::kI16, D::kBF16}, D::kF16},
          {kLess, {D::kF16, D::kI64}, D::kF64},
          {kEqual, {D::kC128, D::kU16}, D::kC128},
          {kBitwiseXor, {D::kBool, D::kF32}, D::kBool},
          {kNegate, {D::kU32}, D::kC64},
          {kWhere, {D::kBool, D::kF32, D::kF32}, D::kF32},
          {kWhere, {D::kBool, D::kI8, D::kF64}, D::kF64}};
}

class MixedMapTest : public PrimitiveTest {
 protected:
  // Into a new array, and into the view `out` of a buffer whose other elements must stay.
  void Check(const Mixture& mixture, const std::vector<Operand>& operands, const Layout& out) {
    std::vector<ArrayView> views;
    std::vector<HostArray> cast;
    views.reserve(operands.size());
    cast.reserve(operands.size());
    for (const Operand& operand : operands) {
      const bool condition = mixture.kind == kWhere && views.empty();
      views.push_back(operand.view);
      cast.push_back(Broadcast(
          Converted(operand.elements, condition ? DType::kBool : mixture.dtype), out.shape));
    }
    const HostArray expected = ModelMap(mixture.kind, cast);
    const double any_zero = 1e-30;
    Must(SameValues(Download(MapOperands(mixture.kind, views, mixture.dtype)), expected, any_zero));
    HostArray memory = SmallNumbers(expected.dtype(), {CapacityFor({out})}, 9);
    const Operand target = Place(out, memory);
    Must(MapOperandsInto(target.view, mixture.kind, views, mixture.dtype));
    Scatter(expected, out, memory);
    Must(SameValues(Download(target.buffer), memory, any_zero));
  }
};

TEST_F(MixedMapTest, CastsAndBroadcastsAnyViews) {
  ForAll(200, [&] {
    const Mixture mixture = PickOne(Mixtures());
    const Shape shape = PickShape(1500);
    const size_t whole = Pick(0, std::ssize(mixture.operands) - 1);
    std::vector<Operand> operands;
    operands.reserve(mixture.operands.size());
    for (const DType dtype : mixture.operands) {
      operands.push_back(
          PickOperand(dtype, operands.size() == whole ? shape : PickNarrower(shape), SmallNumbers));
    }
    Check(mixture, operands, PickWritableLayout(shape));
  });
}

TEST_F(MixedMapTest, ReachesBothEndsOfLongVectorsAtAnyAlignment) {
  for (const Mixture& mixture : Mixtures()) {
    for (const auto& [count, offset] : {std::pair{4096, 0}, {20'003, 0}, {8191, 1}, {4097, 16}}) {
      SCOPED_TRACE(testing::Message() << RowOf(mixture.kind).name << " of " << count);
      const Layout layout = Layout::Contiguous({count}, offset);
      std::vector<Operand> operands;
      operands.reserve(mixture.operands.size());
      for (const DType dtype : mixture.operands) {
        operands.push_back(Place(layout, SmallNumbers(dtype, {count + offset}, operands.size())));
      }
      Check(mixture, operands, layout);
    }
  }
}

TEST_F(MixedMapTest, CastsToAndFromBooleansAndComplexNumbers) {
  using enum DType::Kind;
  for (const auto& [from, to] : {std::pair{kBool, kF16},
                                 {kBool, kI64},
                                 {kBool, kC64},
                                 {kF64, kBool},
                                 {kBF16, kBool},
                                 {kI64, kBool},
                                 {kC64, kBool},
                                 {kU64, kC128},
                                 {kF16, kC64},
                                 {kC64, kC128},
                                 {kC128, kC64}}) {
    const HostArray x = AwkwardNumbers(from, {5003}, 1);
    EXPECT_TRUE(SameValues(Download(Upload(x).Copy(to)), Converted(x, to))) << DType(from).name();
  }
  EXPECT_TRUE(Refused(Upload(ArrayOf(kC64, {}, {1})).Copy(kF32), kInvalidArgument, {"real part"}));
}

TEST_F(MixedMapTest, RefusesTheWrongNumberOfOperands) {
  const Array x = Upload(ArrayOf(DType::kBool, {}, {1}));
  EXPECT_TRUE(Refused(MapOperands(kAbs, {}), kInvalidArgument, {"a is missing"}));
  EXPECT_TRUE(Refused(Map(kWhere, x, x), kInvalidArgument, {"c is missing"}));
  EXPECT_TRUE(Refused(MapOperands(kWhere, {x, x, x, x}), kInvalidArgument, {"a fourth came too"}));
}

using HardValueTest = PrimitiveTest;

TEST_F(HardValueTest, ComplexDivisionAndAbsDoNotLeaveTheRangeOnTheWay) {
  for (const auto& [dtype, big] :
       {std::pair<DType, long double>{DType::kC64, 1e30}, {DType::kC128, 1e300}}) {
    const Array a = Upload(ArrayOf(dtype, {2}, {Value(3, 4) * big, Value(3, 4) / big}));
    const Array b = Upload(ArrayOf(dtype, {2}, {Value(1, 2) * big, Value(1, 2) / big}));
    EXPECT_TRUE(SameValues(Download(Map(kDivide, a, b)),
                           ArrayOf(dtype, {2}, {{2.2, -0.4}, {2.2, -0.4}}), 8 * dtype.epsilon()));
    EXPECT_TRUE(SameValues(Download(Map(kAbs, a)), ArrayOf(dtype.real(), {2}, {5 * big, 5 / big}),
                           8 * dtype.epsilon()));
  }
}

TEST_F(HardValueTest, ARootKeepsItsSideOfTheCutAndASquareIsExact) {
  for (const DType dtype : {DType::kC64, DType::kC128}) {
    const auto number = [&](Value value) { return Upload(ArrayOf(dtype, {}, {value})); };
    EXPECT_EQ(ValuesOf(Download(Map(kSqrt, number({-9, -0.0}))))[0], Value(0, -3));
    EXPECT_EQ(ValuesOf(Download(Map(kPower, number(-3), number(2))))[0], Value(9));
  }
}

TEST_F(HardValueTest, IntegerDivisionNeverTraps) {
  const Array a = Upload(DType::kI32, {3}, {INT32_MIN, 7, -7});
  const Array b = Upload(DType::kI32, {3}, {-1, 0, 2});
  EXPECT_TRUE(
      SameBits(Download(Map(kFloorDivide, a, b)), MakeArray(DType::kI32, {3}, {INT32_MIN, 0, -4})));
  EXPECT_TRUE(SameBits(Download(Map(kRemainder, a, b)), MakeArray(DType::kI32, {3}, {0, 0, 1})));
}

}  // namespace
}  // namespace linalgd::test
