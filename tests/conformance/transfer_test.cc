// Moving elements: to the server, back from it, and between dtypes.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "tests/support/generators.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

constexpr int64_t kMiB = 1 << 20;

using TransferTest = ServerTest;

TEST_F(TransferTest, EveryDtypeAndRankComesBackBitForBit) {
  for (const DType dtype : AllDTypes()) {
    for (const Shape& shape :
         {Shape{}, Shape{0}, Shape{3, 0, 2}, Shape{1001}, Shape{2, 1, 3, 1, 2, 2, 1, 3}}) {
      const HostArray bits = RandomBits(dtype, shape, 1);
      const Array x = Upload(bits);
      EXPECT_TRUE(SameBits(Download(x), bits));
      EXPECT_TRUE(SameBits(Download(x.Copy()), bits));
    }
  }
}

TEST_F(TransferTest, FiveMiBOfEveryDtypeComeBack) {
  for (const DType dtype : AllDTypes()) {
    const HostArray bits = RandomBits(dtype, {5 * kMiB / dtype.size() + 1}, 1);
    EXPECT_TRUE(SameBits(Download(Upload(bits)), bits));
  }
}

TEST_F(TransferTest, AHundredMiBComeBack) {
  const HostArray bits = RandomBits(DType::kU8, {100 * kMiB + 1}, 1);
  EXPECT_TRUE(SameBits(Download(Upload(bits)), bits));
}

TEST_F(TransferTest, SizesAroundEachPowerOfTwoComeBack) {
  for (int64_t size = 1 << 10; size <= 4 * kMiB; size *= 2) {
    for (const int64_t count : {size - 1, size, size + 1}) {
      const HostArray bits = RandomBits(DType::kU8, {count}, count);
      EXPECT_TRUE(SameBits(Download(Upload(bits)), bits));
    }
  }
}

TEST_F(TransferTest, ALargeStridedViewIsWrittenAndReadInItsOwnOrder) {
  // Chunks end in the middle of an element of 12 bytes.
  for (const DType dtype : {DType(DType::kF64), Must(DType::Opaque(12))}) {
    for (const Layout& layout :
         {Layout{3, {900, 700}, {1000, 1}}, Layout{899'000, {700, 900}, {1, -1000}}}) {
      HostArray expected = RandomBits(dtype, {900'000}, 1);
      const HostArray source = RandomBits(dtype, layout.shape, 2);
      const Array x = Upload(expected);
      const ArrayView view = Must(x.Strided(layout));
      Must(view.Write(source));
      Scatter(source, layout, expected);
      EXPECT_TRUE(SameBits(Download(x), expected));
      EXPECT_TRUE(SameBits(Download(view), source));
    }
  }
}

TEST_F(TransferTest, ALargeWriteKeepsItsPlaceInTheOrder) {
  const Shape shape = {3 * kMiB};
  HostArray source = RandomBits(DType::kI32, shape, 1);
  const HostArray sent = source;
  const Array x = Must(session().Zeros(shape, DType::kI32));
  Must(x.Fill(7));
  const Array before = Must(x.Copy());
  Must(x.Write(source));
  std::ranges::fill(source.bytes(), std::byte{0});
  const Array after = Must(x.Copy());
  Must(x.Fill(8));
  EXPECT_TRUE(SameBits(Download(after), sent));
  EXPECT_TRUE(std::ranges::count(Download(before).values<int32_t>(), 7) == shape[0]);
  EXPECT_TRUE(std::ranges::count(Download(x).values<int32_t>(), 8) == shape[0]);
}

TEST_F(TransferTest, NewMemoryIsZeroAlsoWhereAnotherSessionHasWritten) {
  for (const int64_t size : {int64_t{1}, int64_t{1000}, int64_t{70'001}, 8 * kMiB}) {
    const HostArray zeros = Must(HostArray::Zeros(DType::kU8, {size}));
    for (int round = 0; round < 3; ++round) {
      Session other = Connect();
      for (Session* writer : {&session(), &other}) {
        Must(writer->Full({size}, 0xA5, DType::kU8));
        Must(writer->Synchronize());
        EXPECT_TRUE(SameBits(Download(session().Zeros({size}, DType::kU8)), zeros));
      }
    }
  }
}

// The casts are modelled in long double, which holds every number of every dtype.
static_assert(std::numeric_limits<long double>::digits >= 64);

std::vector<long double> Exactly(const HostArray& array) {
  std::vector<long double> numbers;
  VisitNumber(array.dtype(), [&]<typename T>(T) {
    using Through = std::conditional_t<std::is_integral_v<T>, T, double>;
    for (const T value : array.values<T>()) numbers.push_back(static_cast<Through>(value));
  });
  return numbers;
}

template <typename T>
T ModelCast(long double number, bool from_float) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(number);
  } else if constexpr (!std::is_integral_v<T>) {
    return T(static_cast<double>(number));
  } else if (!from_float) {
    return number < 0 ? static_cast<T>(static_cast<int64_t>(number))
                      : static_cast<T>(static_cast<uint64_t>(number));
  } else {
    if (std::isnan(number)) return 0;
    return static_cast<T>(std::clamp<long double>(number, std::numeric_limits<T>::min(),
                                                  std::numeric_limits<T>::max()));
  }
}

HostArray ModelCast(const std::vector<long double>& numbers, bool from_float, DType dtype) {
  HostArray result = Must(HostArray::Zeros(dtype, {std::ssize(numbers)}));
  VisitNumber(dtype, [&]<typename T>(T) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      result.values<T>()[i] = ModelCast<T>(numbers[i], from_float);
    }
  });
  return result;
}

using CastTest = ServerTest;

TEST_F(CastTest, EveryPairOfNumbersRoundsWrapsOrClamps) {
  std::vector<long double> edges = {0, -0.0, 0.5, -0.9, 2.5, -3.5, NAN, INFINITY, -INFINITY};
  for (const int bits : {7, 8, 15, 16, 24, 31, 32, 53, 63, 64}) {
    const long double power = std::ldexp(1.0L, bits);
    edges.insert(edges.end(), {power - 1, power, -power, -power - 1});
  }
  const std::vector<DType> dtypes = NumberDTypes();
  for (const DType from : dtypes) {
    for (const HostArray& source : {ModelCast(edges, true, from), RandomBits(from, {1001}, 1)}) {
      const Array x = Upload(source);
      for (const DType to : dtypes) {
        EXPECT_TRUE(
            SameValues(Download(x.Copy(to)), ModelCast(Exactly(source), from.is_float(), to)))
            << "from " << from.name();
      }
    }
  }
}

TEST_F(CastTest, RoundsOnceAndNotThroughAWiderFloat) {
  // Each lies just above a tie, and a first rounding would put it on the tie.
  const auto cast = [&](DType from, long double number, DType to) {
    return Number(Upload(ModelCast({number}, true, from)).Copy(to));
  };
  EXPECT_EQ(cast(DType::kF64, 1 + 0x1p-11 + 0x1p-40, DType::kF16), 1 + 0x1p-10);
  EXPECT_EQ(cast(DType::kF64, 1 + 0x1p-8 + 0x1p-40, DType::kBF16), 1 + 0x1p-7);
  EXPECT_EQ(cast(DType::kI32, 0x1p30 + 0x1p22 + 1, DType::kBF16), 0x1p30 + 0x1p23);
  EXPECT_EQ(cast(DType::kI64, 0x1p60L + 0x1p36L + 1, DType::kF32), 0x1p60 + 0x1p37);
  EXPECT_EQ(cast(DType::kU64, 0x1p60L + 0x1p52L + 1, DType::kBF16), 0x1p60 + 0x1p53);
}

TEST_F(CastTest, AssignBroadcastsAndCastsIntoAView) {
  const Array x = Must(session().Zeros({2, 3}, DType::kI16));
  Must(Must(x.Slice(1, 2, 2, -2)).Assign(Upload(DType::kF32, {2}, {-1.5, 1e9})));
  EXPECT_EQ(Download(x).ToDoubles(), (std::vector<double>{32767, 0, -1, 32767, 0, -1}));
}

}  // namespace
}  // namespace linalgd::test
