// Unsigned integers that are ordered as a sort orders elements, for both back ends.
#pragma once

#include "core/runtime/portable.h"

namespace linalgd::core::functions {

// How the bits of one dtype become keys.
struct SortKey {
  enum Family { kBoolean, kUnsigned, kSigned, kFloat };

  LINALGD_PORTABLE uint64_t OfElement(const std::byte* elements, int64_t index) const {
    const std::byte* const at = elements + index * bytes;
    const uint64_t bits = bytes == 8   ? *reinterpret_cast<const uint64_t*>(at)
                          : bytes == 4 ? *reinterpret_cast<const uint32_t*>(at)
                          : bytes == 2 ? *reinterpret_cast<const uint16_t*>(at)
                                       : *reinterpret_cast<const uint8_t*>(at);
    const uint64_t sign = uint64_t{1} << (8 * bytes - 1);
    const uint64_t size = bits & (sign - 1);
    switch (family) {
      case kBoolean:
        return bits != 0 ? 1 : 0;
      case kUnsigned:
        return bits;
      case kSigned:
        return bits ^ sign;
      case kFloat:
        break;
    }
    return size > infinity ? sign + (sign - 1) : bits == size ? sign + size : sign - size;
  }

  // How many of the `length` ascending elements of `sorted` have a key below `key`, or with `right`
  // none above it.
  LINALGD_PORTABLE int64_t CountBefore(const std::byte* sorted, int64_t length, uint64_t key,
                                       bool right) const {
    int64_t low = 0;
    for (int64_t high = length; low < high;) {
      const int64_t middle = low + (high - low) / 2;
      const uint64_t found = OfElement(sorted, middle);
      if (found < key || (right && found == key))
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  }

  Family family;
  int bytes;
  uint64_t infinity;  // The bits of a float's.
};

}  // namespace linalgd::core::functions
