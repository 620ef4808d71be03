// Random numbers: their bits, which a seed must keep giving, and their distributions.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "tests/conformance/model.h"
#include "tests/support/generators.h"

namespace linalgd::test {
namespace {

using enum Distribution;
using Block = std::array<uint32_t, 4>;

Block Philox(Block x, uint64_t seed) {
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t p = uint64_t{x[0]} * 0xD2511F53;
    const uint64_t q = uint64_t{x[2]} * 0xCD9E8D57;
    x = {static_cast<uint32_t>((q >> 32) ^ x[1] ^ (seed + round * uint64_t{0x9E3779B9})),
         static_cast<uint32_t>(q),
         static_cast<uint32_t>((p >> 32) ^ x[3] ^ ((seed >> 32) + round * uint64_t{0xBB67AE85})),
         static_cast<uint32_t>(p)};
  }
  return x;
}

// Number `position` of a sequence.
long double Model(Distribution distribution, DType dtype, const RandomOptions& options,
                  uint64_t position) {
  const uint64_t per_block = distribution == kIntegers ? 1 : 16 / dtype.size();
  const uint64_t block = position / per_block;
  const uint32_t sequence =
      distribution == kIntegers ? 0x300 : (distribution == kUniform ? 0x100 : 0x200) + dtype.size();
  const Block words =
      Philox({static_cast<uint32_t>(block), static_cast<uint32_t>(block >> 32), sequence, 0},
             options.seed);
  const int bits = dtype == DType::kF32 ? 32 : 64;
  const auto word = [&](uint64_t i) -> uint64_t {
    return bits == 32 ? words[i] : (uint64_t{words[2 * i + 1]} << 32) + words[2 * i];
  };
  if (distribution == kIntegers) {
    const auto end = [](const Scalar& scalar) -> __int128_t {
      const auto* number = std::get_if<int64_t>(&scalar.value());
      return number != nullptr ? __int128_t{*number}
                               : __int128_t{std::get<uint64_t>(scalar.value())};
    };
    const __uint128_t count = end(*options.high) - end(*options.low) + 1;
    return end(*options.low) +
           static_cast<uint64_t>((count * word(1) + (count * word(0) >> 64)) >> 64);
  }
  const int precision = dtype.row().precision;
  const auto fraction = [&](uint64_t i) {
    return std::ldexp(word(i) >> (bits - precision), -precision);
  };
  const uint64_t i = position % per_block;
  if (distribution == kUniform) return fraction(i);
  const long double radius = std::sqrt(-2 * std::log(std::ldexp(word(i - i % 2) + 0.5L, -bits)));
  const long double angle = (2 * fraction(i | 1) - 1) * std::numbers::pi_v<long double>;
  return radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle));
}

using RandomTest = PrimitiveTest;

TEST_F(RandomTest, TheModelGivesPhiloxsKnownAnswers) {
  EXPECT_EQ(Philox({0, 0, 0, 0}, 0), (Block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(Philox({~0U, ~0U, ~0U, ~0U}, UINT64_MAX),
            (Block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(Philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
            (Block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST_F(RandomTest, ANumberDependsOnTheSeedAndItsPositionAlone) {
  ForAll(300, [&] {
    const Distribution distribution = PickKind(kDistributions);
    const DType dtype = PickOne(DTypesOf(RowOf(distribution).rule));
    const Shape shape = PickShape(3000);
    RandomOptions options = {.seed = PickOne<uint64_t>({0, 1, 0x0123456789abcdef, UINT64_MAX})};
    options.position =
        PickOne<uint64_t>({0, (1ULL << 32) - 9, (1ULL << 34) - 9, UINT64_MAX - 4000}) + Pick(0, 8);
    if (distribution == kIntegers) {
      const Values edges = EdgeValues(dtype);
      const auto [low, high] = std::minmax({PickOne(edges).real(), PickOne(edges).real()});
      const auto scalar = [](long double x) {
        return x < 0 ? Scalar(static_cast<int64_t>(x)) : Scalar(static_cast<uint64_t>(x));
      };
      options.low = scalar(low);
      options.high = scalar(high);
    }
    Values expected(ElementCount(shape));
    for (size_t i = 0; i < expected.size(); ++i) {
      expected[i] = Model(distribution, dtype, options, options.position + i);
    }
    // Near a radius of 0, the root magnifies the rounding of the logarithm's argument.
    const double absolute = distribution == kNormal ? 2000 * dtype.epsilon() : 0;
    Must(SameValues(Download(session().Random(distribution, shape, options, dtype)),
                    ArrayOf(dtype, shape, expected), 0, absolute));
  });
}

TEST_F(RandomTest, APartOfALongDrawHasTheBitsOfAShortOne) {
  for (const DistributionRow& row : kDistributions) {
    for (const DType dtype : SomeDTypesOf(row.rule, 0)) {
      RandomOptions options = {.seed = 7};
      if (row.kind == kIntegers) options = {.seed = 7, .low = 0, .high = 100};
      const Array all = Must(session().Random(row.kind, {1'000'003}, options, dtype));
      for (const int64_t position : {1, 65'534, 999'003}) {
        options.position = position;
        EXPECT_TRUE(SameBits(Download(session().Random(row.kind, {1000}, options, dtype)),
                             Download(all.Slice(0, position, 1000))));
      }
    }
  }
}

TEST_F(RandomTest, FloatsHaveTheMomentsOfTheirDistribution) {
  constexpr int64_t kCount = 2'000'000;
  const auto check = [&](Distribution distribution, DType dtype, auto moment) {
    const std::vector<double> x =
        Download(session().Random(distribution, {kCount}, {.seed = 1}, dtype)).ToDoubles();
    std::array<double, 5> sums = {};
    double neighbours = 0;
    for (int64_t i = 0; i < kCount; ++i) {
      for (double power = 1; double& sum : sums) sum += std::exchange(power, power * x[i]);
      neighbours += (x[i] - moment(1)) * (x[(i + 1) % kCount] - moment(1));
    }
    for (int k = 1; k <= 4; ++k) {
      EXPECT_NEAR(sums[k] / kCount, moment(k), 5 * std::sqrt(moment(2 * k) / kCount)) << k;
    }
    EXPECT_NEAR(neighbours / kCount, 0, 5 * moment(2) / std::sqrt(kCount));
  };
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    check(kUniform, dtype, [](int k) { return 1.0 / (k + 1); });
    check(kNormal, dtype,
          [](int k) { return std::array{1.0, 0.0, 1.0, 0.0, 3.0, 0.0, 15.0, 0.0, 105.0}[k]; });
  }
}

TEST_F(RandomTest, IntegersHaveNoModuloBias) {
  const HostArray x = Download(
      session().Random(kIntegers, {1'000'000}, {.seed = 1, .low = 0, .high = 149}, DType::kU8));
  const auto values = x.values<uint8_t>();
  EXPECT_EQ(std::ranges::min(values), 0);
  EXPECT_EQ(std::ranges::max(values), 149);
  EXPECT_NEAR(std::ranges::count_if(values, [](int value) { return value < 106; }) / 1e6,
              106 / 150.0, 0.002);
}

TEST_F(RandomTest, RefusesBoundsThatTheDtypeLacks) {
  const auto draw = [&](const RandomOptions& options) {
    return session().Random(kIntegers, {2}, options, DType::kU8);
  };
  EXPECT_TRUE(Refused(draw({.low = 0, .high = 300}), kInvalidArgument, {"300", "u8"}));
  EXPECT_TRUE(Refused(draw({.low = 5, .high = 4}), kInvalidArgument, {"5", "4"}));
  EXPECT_TRUE(Refused(draw({}), kInvalidArgument, {"low and high"}));
}

}  // namespace
}  // namespace linalgd::test
