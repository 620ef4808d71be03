// Dtypes, the 16-bit floats, scalars and host arrays.
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "core/array/dtype.h"
#include "core/array/host_array.h"
#include "core/array/scalar.h"
#include "core/array/small_float.h"
#include "tests/support/generators.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

TEST(DTypeTest, ParseInvertsName) {
  for (const DType dtype : AllDTypes()) EXPECT_EQ(Must(DType::Parse(dtype.name())), dtype);
  EXPECT_EQ(Must(DType::Parse("bf16")), DType::kBF16);
  EXPECT_EQ(Must(DType::Parse("opaque12")).size(), 12);
}

TEST(DTypeTest, RefusesUnknownNamesAndSizes) {
  for (const char* name : {"", "f8", "F32", "opaque", "opaque0", "opaque257", "opaque-1"}) {
    EXPECT_TRUE(Refused(DType::Parse(name), kInvalidArgument)) << name;
  }
}

TEST(DTypeTest, EachNumberHasItsOwnCppType) {
  for (const DType dtype : NumberDTypes()) {
    VisitNumber(dtype, [&]<typename T>(T) {
      EXPECT_EQ(DType::Of<T>(), dtype);
      EXPECT_EQ(sizeof(T), dtype.size());
      EXPECT_EQ(dtype.is_float(), !std::is_integral_v<T>);
    });
  }
}

template <typename T>
double ValueOf(int bits) {
  return static_cast<double>(std::bit_cast<T>(static_cast<uint16_t>(bits)));
}

// Takes every pair of neighbours, of which the last has infinity where the next number would be.
template <typename T>
void CheckRoundsToNearestEven() {
  const int infinity = T(INFINITY).bits;
  for (int low = 0; low < infinity; ++low) {
    const double value = ValueOf<T>(low);
    const double gap =
        low + 1 < infinity ? ValueOf<T>(low + 1) - value : value - ValueOf<T>(low - 1);
    const double tie = value + gap / 2;
    ASSERT_EQ(T(value).bits, low);
    ASSERT_EQ(T(-value).bits, low | 0x8000);
    ASSERT_EQ(T(std::nextafter(tie, 0)).bits, low);
    ASSERT_EQ(T(tie).bits, low + low % 2);
    ASSERT_EQ(T(std::nextafter(tie, INFINITY)).bits, low + 1);
  }
  EXPECT_EQ(T(1e300).bits, infinity);
  EXPECT_EQ(T(-5e-324).bits, 0x8000);
  EXPECT_TRUE(std::isnan(static_cast<double>(T(NAN))));
}

TEST(SmallFloatTest, EveryF16RoundsToNearestEven) { CheckRoundsToNearestEven<Float16>(); }
TEST(SmallFloatTest, EveryBF16RoundsToNearestEven) { CheckRoundsToNearestEven<BFloat16>(); }

TEST(SmallFloatTest, F16HasTheValuesOfIeeeBinary16) {
  EXPECT_EQ(ValueOf<Float16>(0x0001), 0x1p-24);
  EXPECT_EQ(ValueOf<Float16>(0x0400), 0x1p-14);
  EXPECT_EQ(ValueOf<Float16>(0x3c01), 1 + 0x1p-10);
  EXPECT_EQ(ValueOf<Float16>(0x7bff), 65504);
  EXPECT_EQ(ValueOf<Float16>(0xfc00), -INFINITY);
  EXPECT_TRUE(std::isnan(ValueOf<Float16>(0x7c01)));
}

TEST(SmallFloatTest, EveryBF16IsTheUpperHalfOfAnF32) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const float expected = std::bit_cast<float>(bits << 16);
    const double value = ValueOf<BFloat16>(bits);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(value) : value == expected) << bits;
  }
}

template <typename T>
T Encoded(const Scalar& scalar) {
  const std::string bytes = Must(scalar.Encode(DType::Of<T>()));
  Must(bytes.size() == sizeof(T));
  T element;
  std::memcpy(&element, bytes.data(), sizeof(T));
  return element;
}

template <typename T>
void CheckIntegerRange() {
  using Limits = std::numeric_limits<T>;
  const DType dtype = DType::Of<T>();
  EXPECT_EQ(Encoded<T>(Limits::max()), Limits::max());
  EXPECT_EQ(Encoded<T>(Limits::min()), Limits::min());
  EXPECT_EQ(Encoded<T>(static_cast<double>(Limits::min())), Limits::min());
  const double end = std::ldexp(1, Limits::digits);
  for (const double value : std::vector<double>{end, -2 * end, 0.5, NAN, INFINITY}) {
    EXPECT_TRUE(Refused(Scalar(value).Encode(dtype), kInvalidArgument, {dtype.name()})) << value;
  }
  const Scalar beyond =
      Limits::is_signed ? Scalar(uint64_t{1} << (Limits::digits % 64)) : Scalar(-1);
  EXPECT_TRUE(Refused(beyond.Encode(dtype), kInvalidArgument, {"out of range"}));
}

TEST(ScalarTest, AnIntegerTakesItsWholeRangeAndNothingElse) {
  CheckIntegerRange<int8_t>();
  CheckIntegerRange<uint16_t>();
  CheckIntegerRange<int64_t>();
  CheckIntegerRange<uint64_t>();
}

TEST(ScalarTest, AFloatRefusesOnlyWhatWouldRoundToInfinity) {
  EXPECT_EQ(static_cast<double>(Encoded<Float16>(65519.9)), 65504);
  EXPECT_TRUE(Refused(Scalar(65520).Encode(DType::kF16), kInvalidArgument, {"65520", "f16"}));
  EXPECT_TRUE(Refused(Scalar(-1e39).Encode(DType::kF32), kInvalidArgument, {"out of range"}));
  EXPECT_EQ(Encoded<float>(-INFINITY), -INFINITY);
  EXPECT_TRUE(std::isnan(Encoded<float>(NAN)));
  EXPECT_EQ(Encoded<Float16>(-1e-30).bits, 0x8000);
}

TEST(ScalarTest, AWideIntegerIsRoundedOnce) {
  constexpr int64_t kOne = 1;
  EXPECT_EQ(Encoded<float>((kOne << 60) + (kOne << 36) + 1), 0x1p60 + 0x1p37);
  EXPECT_EQ(static_cast<double>(Encoded<BFloat16>((kOne << 60) + (kOne << 52) + 1)),
            0x1p60 + 0x1p53);
}

TEST(ScalarTest, BytesFitAnyDtypeOfTheirSizeAndNumbersNoOpaqueOne) {
  const DType opaque = Must(DType::Opaque(3));
  EXPECT_EQ(Must(Scalar::FromBytes("abc").Encode(opaque)), "abc");
  EXPECT_EQ(Encoded<uint16_t>(Scalar::FromBytes("\x01\x02")), 0x0201);
  EXPECT_TRUE(Refused(Scalar::FromBytes("ab").Encode(opaque), kInvalidArgument, {"3", "2"}));
  EXPECT_TRUE(Refused(Scalar(0).Encode(opaque), kInvalidArgument, {"opaque3"}));
}

TEST(HostArrayTest, ShowsItsValuesInItsOwnTypeOnly) {
  const HostArray array = Must(HostArray::FromValues<int16_t>({2, 1}, {-3, 4}));
  EXPECT_EQ(array.dtype(), DType::kI16);
  EXPECT_EQ(array.values<int16_t>()[0], -3);
  EXPECT_TRUE(array.values<uint16_t>().empty());
  EXPECT_EQ(array.ToDoubles(), (std::vector<double>{-3, 4}));
}

TEST(HostArrayTest, RefusesAShapeThatItsBytesDoNotFill) {
  EXPECT_TRUE(
      Refused(HostArray::FromValues<float>({2, 2}, {1, 2, 3}), kInvalidArgument, {"16", "12"}));
  EXPECT_TRUE(Refused(HostArray::Zeros(DType::kF64, {int64_t{1} << 32, int64_t{1} << 32}),
                      kInvalidArgument));
}

}  // namespace
}  // namespace linalgd::test
