// Random numbers by Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), for both back ends.
#pragma once

#include "core/runtime/portable.h"

namespace linalgd::core::functions {

struct RandomBlock {
  LINALGD_PORTABLE uint64_t Pair(int i) const {
    return uint64_t{words[2 * i + 1]} << 32 | words[2 * i];
  }

  uint32_t words[4];
};

LINALGD_PORTABLE RandomBlock Philox(RandomBlock counter, uint64_t key) {
  auto key0 = static_cast<uint32_t>(key);
  auto key1 = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const uint64_t first = uint64_t{0xD2511F53} * counter.words[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * counter.words[2];
    counter = {{static_cast<uint32_t>(second >> 32) ^ counter.words[1] ^ key0,
                static_cast<uint32_t>(second),
                static_cast<uint32_t>(first >> 32) ^ counter.words[3] ^ key1,
                static_cast<uint32_t>(first)}};
  }
  return counter;
}

// A source makes kCount numbers of the type Number from each block. Its kSequence is part of the
// counter, so that no two sources share a block.
template <typename Source>
LINALGD_PORTABLE void Draw(const Source& source, uint64_t seed, uint64_t block,
                           typename Source::Number (&numbers)[Source::kCount]) {
  const RandomBlock counter = {
      {static_cast<uint32_t>(block), static_cast<uint32_t>(block >> 32), Source::kSequence, 0}};
  source.Make(Philox(counter, seed), numbers);
}

// Number i of a block, as a multiple of the least step below 1.
template <typename T>
LINALGD_PORTABLE T Fraction(const RandomBlock& bits, int i) {
  if constexpr (sizeof(T) == 4)
    return static_cast<float>(bits.words[i] >> 8) * 0x1p-24F;
  else
    return static_cast<double>(bits.Pair(i) >> 11) * 0x1p-53;
}

template <typename T>
struct UniformSource {
  using Number = T;
  static constexpr int kCount = 16 / sizeof(T);
  static constexpr uint32_t kSequence = 0x100 + sizeof(T);

  LINALGD_PORTABLE void Make(const RandomBlock& bits, T (&numbers)[kCount]) const {
    for (int i = 0; i < kCount; ++i) numbers[i] = Fraction<T>(bits, i);
  }
};

// By Box and Muller. The radius takes all its bits, so the tails reach 6.7 in f32 and 9.4 in f64.
template <typename T>
struct NormalSource {
  using Number = T;
  static constexpr int kCount = 16 / sizeof(T);
  static constexpr uint32_t kSequence = 0x200 + sizeof(T);

  LINALGD_PORTABLE void Make(const RandomBlock& bits, T (&numbers)[kCount]) const {
    for (int i = 0; i < kCount; i += 2) {
      const T above_zero = sizeof(T) == 4 ? (static_cast<T>(bits.words[i]) + T{0.5}) * T{0x1p-32}
                                          : (static_cast<T>(bits.Pair(0)) + T{0.5}) * T{0x1p-64};
      const T radius = sqrt(-2 * log(above_zero));
      const T half_turns = 2 * Fraction<T>(bits, i + 1) - 1;
      const T angle = half_turns * static_cast<T>(3.14159265358979323846);
      T cosine = 0;
      T sine = 0;
#ifdef __CUDACC__
      if constexpr (sizeof(T) == 4)
        __sincosf(angle, &sine, &cosine);
      else
        sincospi(half_turns, &sine, &cosine);
#else
      cosine = cos(angle);
      sine = sin(angle);
#endif
      numbers[i] = radius * cosine;
      numbers[i + 1] = radius * sine;
    }
  }
};

// The whole part of a 128-bit fraction times the number of values, so that no value is more likely
// than another by more than 2^-64 of its chance. T is unsigned.
template <typename T>
struct IntegerSource {
  using Number = T;
  static constexpr int kCount = 1;
  static constexpr uint32_t kSequence = 0x300;

  LINALGD_PORTABLE void Make(const RandomBlock& bits, T (&numbers)[1]) const {
    using Wide = __uint128_t;
    const Wide values = Wide{span} + 1;
    numbers[0] = static_cast<T>(
        low + static_cast<uint64_t>((bits.Pair(1) * values + (bits.Pair(0) * values >> 64)) >> 64));
  }

  uint64_t low;
  uint64_t span;
};

}  // namespace linalgd::core::functions
