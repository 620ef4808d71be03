// Every public name of the installed core/array/ headers.

#include <gtest/gtest.h>

#include <string>
#include <type_traits>
#include <vector>

#include "core/array/dtype.h"
#include "core/array/host_array.h"
#include "core/array/layout.h"
#include "core/array/loop_nest.h"
#include "core/array/op_kinds.h"
#include "core/array/op_rules.h"
#include "core/array/scalar.h"
#include "core/array/shape.h"
#include "core/array/small_float.h"
#include "core/array/status_macros.h"

namespace linalgd {
namespace {

// A program may have stored these numbers, or used them as indices.
template <auto... kValues>
constexpr bool CountsFromZero() {
  int next = 0;
  return ((static_cast<int>(kValues) == next++) && ...);
}
static_assert(CountsFromZero<DType::kF16, DType::kBF16, DType::kF32, DType::kF64, DType::kI8,
                             DType::kI16, DType::kI32, DType::kI64, DType::kU8, DType::kU16,
                             DType::kU32, DType::kU64, DType::kOpaque>());
static_assert(
    CountsFromZero<MapKind::kAdd, MapKind::kSubtract, MapKind::kMultiply, MapKind::kDivide,
                   MapKind::kMinimum, MapKind::kMaximum, MapKind::kPower, MapKind::kNegate,
                   MapKind::kAbs, MapKind::kSqrt, MapKind::kExp, MapKind::kLog>());
static_assert(CountsFromZero<ReduceKind::kSum, ReduceKind::kMean, ReduceKind::kMin,
                             ReduceKind::kMax, ReduceKind::kNorm>());
static_assert(CountsFromZero<Method::kLu, Method::kCholesky, Method::kQr>());
static_assert(CountsFromZero<Part::kL, Part::kU, Part::kP, Part::kQ, Part::kR>());

static_assert(IsBinary(MapKind::kAdd) && IsBinary(MapKind::kPower) && !IsBinary(MapKind::kNegate));
static_assert(DType() == DType::kF64 && DType::Of<float>() == DType::kF32);
static_assert(DType::Of<long long>().kind() == DType::kI64 && DType::Of<uint16_t>().size() == 2);
static_assert(DType(DType::kBF16).is_float() && DType(DType::kOpaque).is_opaque());
static_assert(DType(DType::kOpaque).size() == 1 && DType::kMaxSize >= 256 && kMaxRank >= 8);
static_assert(kMaxElementsPerOp >= int64_t{1} << 37 && kMaxFlopsPerOp >= 2e14);
static_assert(kMaxMatrixElements >= INT32_MAX && LoopNest::kMaxOperands >= 3);
static_assert(std::is_same_v<Float16, SmallFloat<10>> && std::is_same_v<BFloat16, SmallFloat<7>>);

TEST(DTypeTest, HasNamesAndCppTypes) {
  // As a user's visitor may, this one compiles only for types that convert to and from double.
  const auto dtype_of = [](auto zero) {
    EXPECT_EQ(static_cast<double>(static_cast<decltype(zero)>(2.0)), 2);
    return DType::Of<decltype(zero)>();
  };
  int number = 0;
  for (const std::string name :
       {"f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"}) {
    const DType dtype = static_cast<DType::Kind>(number++);
    EXPECT_EQ(dtype.name(), name);
    EXPECT_TRUE(DType::Parse(name).value() == dtype);
    EXPECT_TRUE(VisitNumber(dtype, dtype_of) == dtype);
    EXPECT_EQ(dtype.is_float(), number <= 4);
    EXPECT_TRUE(!dtype.is_float() || VisitFloat(dtype, dtype_of) == dtype);
  }
  EXPECT_EQ(DType::Opaque(12)->name(), "opaque12");
  EXPECT_EQ(Float16(1.0).bits, 0x3c00);
  EXPECT_EQ(static_cast<double>(BFloat16(257)), 256);
}

TEST(HostArrayTest, HoldsTypedElements) {
  EXPECT_EQ(HostArray().shape(), Shape({0}));
  HostArray array = HostArray::FromValues<int16_t>({2}, {1, 2}).value();
  array.values<int16_t>()[0] = 7;
  array.bytes()[2] = std::byte{9};
  const HostArray& constant = array;
  EXPECT_TRUE(constant.dtype() == DType::kI16 && constant.values<float>().empty());
  const std::vector<std::byte> bytes(constant.bytes().begin(), constant.bytes().end());
  EXPECT_EQ(HostArray::FromBytes(DType::kU16, {2}, bytes)->ToDoubles(), std::vector({7.0, 9.0}));
  EXPECT_EQ(HostArray::Zeros(DType::kF32, {3})->bytes().size(), 12U);
}

TEST(ScalarTest, KeepsItsKindUntilEncoded) {
  const Scalar::Value value = Scalar(1.5F).value();
  EXPECT_EQ(std::get<double>(value), 1.5);
  EXPECT_EQ(std::get<int64_t>(Scalar(-1).value()), -1);
  EXPECT_EQ(std::get<uint64_t>(Scalar(UINT64_MAX).value()), UINT64_MAX);
  EXPECT_EQ(std::get<std::string>(Scalar::FromBytes("ab").value()), "ab");
  EXPECT_EQ(Scalar(65).Encode(DType::kU8).value(), "A");
  EXPECT_TRUE(absl::IsInvalidArgument(Scalar(256).Encode(DType::kU8).status()));
}

TEST(ShapeTest, HasItsFunctions) {
  const Shape shape = {3, 4};
  EXPECT_EQ(ToString(shape), "[3, 4]");
  EXPECT_TRUE(CheckShape(shape).ok() && !CheckShape({-1}).ok());
  EXPECT_EQ(ElementCount(shape), 12);
  EXPECT_EQ(ByteCount(DType::kF32, shape), 48);
  EXPECT_EQ(BroadcastShapes({3, 1}, {4}).value(), shape);
  EXPECT_EQ(ResolveAxis(-1, shape).value(), 1);
  EXPECT_EQ(Concat(DropLast(shape, 1), {5}), Shape({3, 5}));
}

TEST(LayoutTest, DerivesViews) {
  const Layout x = Layout::Contiguous({2, 3}, 1);
  EXPECT_TRUE(x == Layout({.offset = 1, .shape = {2, 3}, .strides = {3, 1}}));
  EXPECT_TRUE(x.rank() == 2 && x.count() == 6 && x.IsContiguous());
  EXPECT_TRUE(x.Lowest() == 1 && x.Highest() == 6);
  EXPECT_TRUE(x.Sliced(1, 0, 2, 2) == Layout({1, {2, 2}, {3, 2}}));
  EXPECT_TRUE(x.Indexed(0, 1) == Layout::Contiguous({3}, 4));
  EXPECT_EQ(x.WithNewAxis(1).shape, Shape({2, 1, 3}));
  EXPECT_TRUE(x.Permuted({1, 0}) == x.Transposed());
  EXPECT_EQ(x.Diagonal().strides, Shape({4}));
  EXPECT_TRUE(x.Reshaped({6}).has_value() && !x.Transposed().Reshaped({6}).has_value());
  EXPECT_TRUE(CheckLayout("x", x, 7).ok() && absl::IsOutOfRange(CheckLayout("x", x, 6)));
  EXPECT_TRUE(CheckWritable("x", x).ok());
  EXPECT_FALSE(CheckWritable("x", x.BroadcastTo({2, 2, 3}).value()).ok());

  const Layout gaps = x.Sliced(1, 0, 2);
  const LoopNest nest = PlanLoops({&gaps});
  EXPECT_TRUE(nest.rank == 2 && nest.extents[1] == 2);
  EXPECT_TRUE(nest.offsets[0] == 1 && nest.strides[0][0] == 3);
  std::vector<int64_t> starts;
  ForEachRun(nest, [&](const auto& positions) { starts.push_back(positions[0]); });
  EXPECT_EQ(starts, std::vector<int64_t>({1, 4}));
}

TEST(OpRulesTest, GiveTheTypesOfResults) {
  const ArrayType batch = {.dtype = DType::kF32, .shape = {5, 3, 3}};
  const ArrayType vector = {DType::kF32, {3}};
  EXPECT_TRUE(CheckElementLimit(batch.shape).ok() && CheckScal(batch).ok());
  EXPECT_TRUE(CheckCopy(vector, batch).ok() && CheckMapOutput(vector, batch).ok());
  EXPECT_TRUE(CheckOutput(batch, batch).ok() && !CheckOutput(vector, batch).ok());
  EXPECT_EQ(MapResult(MapKind::kAdd, vector, batch)->shape, batch.shape);
  EXPECT_EQ(MapResult(MapKind::kExp, vector, std::nullopt)->shape, vector.shape);
  EXPECT_EQ(ReduceResult(ReduceKind::kSum, batch, 0)->shape, Shape({3, 3}));
  EXPECT_EQ(MatmulResult(batch, vector)->shape, Shape({5, 3}));

  const FactorizationType f = FactorizeResult(Method::kLu, batch, FactorizeOptions{}).value();
  EXPECT_TRUE(f.method == Method::kLu && f.input.shape == batch.shape);
  EXPECT_TRUE(f.batch() == Shape({5}) && f.rows() == 3 && f.columns() == 3);
  EXPECT_TRUE(HoldsVectors(vector, SolveOptions{}));
  EXPECT_EQ(SolveResult(f, vector, {})->shape, Shape({5, 3}));
  EXPECT_TRUE(ExtractResult(f, Part::kP)->dtype == DType::kI64);
  EXPECT_EQ(LogdetResult(f)->shape, Shape({2, 5}));
  EXPECT_EQ(RcondResult(FactorizationType{Method::kQr, batch})->shape, Shape({5}));

  std::string names;
  for (const char* name : {Name(Method::kLu), Name(Method::kCholesky), Name(Method::kQr)})
    names += name;
  for (const Part part : {Part::kL, Part::kU, Part::kP, Part::kQ, Part::kR}) names += Name(part);
  EXPECT_EQ(names, "lucholeskyqrLUPQR");
}

absl::StatusOr<int> Twice(const absl::Status& first, const absl::StatusOr<int>& second) {
  LINALGD_RETURN_IF_ERROR(WithContext("first", first));
  LINALGD_ASSIGN_OR_RETURN(const int value, second);
  return 2 * value;
}

TEST(StatusMacrosTest, ReturnEarly) {
  EXPECT_EQ(Twice(absl::OkStatus(), 2).value(), 4);
  EXPECT_EQ(Twice(InvalidArgument("n = ", 3), 2).status(),
            absl::InvalidArgumentError("first: n = 3"));
  EXPECT_TRUE(absl::IsNotFound(Twice(absl::OkStatus(), NotFound("x")).status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(FailedPrecondition("x")));
  EXPECT_TRUE(absl::IsResourceExhausted(ResourceExhausted("x")));
}

}  // namespace
}  // namespace linalgd
