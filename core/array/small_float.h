// The two 16-bit floats, on the host.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

namespace linalgd {

// An IEEE 754 style float of 16 bits, of which `kFraction` are the fraction.
template <int kFraction>
struct SmallFloat {
  SmallFloat() = default;

  // Rounds once, to nearest even.
  explicit SmallFloat(double value) : bits(std::signbit(value) ? kSign : 0) {
    if (std::isnan(value)) {
      bits |= kInfinity | (1 << (kFraction - 1));
      return;
    }
    const int stored_exponent = static_cast<int>((std::bit_cast<uint64_t>(value) >> 52) & 0x7ff);
    const int exponent = std::max(stored_exponent - 1023, 1 - kBias);
    if (exponent > kBias) {
      bits |= kInfinity;
      return;
    }
    // The leading one, and a carry out of the fraction, both add into the exponent's field.
    const double units = std::nearbyint(std::abs(value) * PowerOfTwo(kFraction - exponent));
    bits |= ((exponent + kBias - 1) << kFraction) + static_cast<int>(units);
  }

  // Rounds once too: the bits that a double would round away are folded into one that it keeps.
  template <std::integral Integer>
  explicit SmallFloat(Integer value) {
    const bool negative = std::cmp_less(value, 0);
    uint64_t size = negative ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
    if (size >> 53 != 0 && (size & 0x7ff) != 0) size = (size & ~uint64_t{0x7ff}) | 0x800;
    bits = SmallFloat(static_cast<double>(size)).bits | (negative ? kSign : 0);
  }

  // Exact.
  explicit operator double() const {
    const int field = (bits & kInfinity) >> kFraction;
    const int fraction = bits & ((1 << kFraction) - 1);
    double size = fraction == 0 ? std::numeric_limits<double>::infinity()
                                : std::numeric_limits<double>::quiet_NaN();
    if ((bits & kInfinity) != kInfinity) {
      size = (fraction + (field == 0 ? 0 : 1 << kFraction)) *
             PowerOfTwo(std::max(field, 1) - kBias - kFraction);
    }
    return (bits & kSign) != 0 ? -size : size;
  }

  uint16_t bits;

 private:
  static constexpr int kSign = 0x8000;
  static constexpr int kBias = (1 << (14 - kFraction)) - 1;
  static constexpr int kInfinity = (2 * kBias + 1) << kFraction;

  static double PowerOfTwo(int exponent) {
    return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
  }
};

using Float16 = SmallFloat<10>;
using BFloat16 = SmallFloat<7>;

}  // namespace linalgd
