#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "core/array/dtype.h"

namespace linalgd {

// One value that has no dtype yet. Integers stay integers, since a double cannot hold them all.
class Scalar {
 public:
  using Value = std::variant<double, int64_t, uint64_t, std::string>;

  // Implicit, so that a number can be passed as it is.
  Scalar(std::floating_point auto number) : value_(static_cast<double>(number)) {}
  Scalar(std::signed_integral auto number) : value_(static_cast<int64_t>(number)) {}
  Scalar(std::unsigned_integral auto number) : value_(static_cast<uint64_t>(number)) {}

  // The little-endian bytes of one element, of any dtype. A complex number with an imaginary part
  // is given this way.
  static Scalar FromBytes(std::string bytes) {
    Scalar scalar(0);
    scalar.value_ = std::move(bytes);
    return scalar;
  }

  const Value& value() const { return value_; }

  // The bytes of one element of `dtype`. Floats round to nearest. Refuses a finite number that is
  // out of range, a fraction for an integer, a number for opaque elements, and bytes of another
  // size.
  absl::StatusOr<std::string> Encode(DType dtype) const;

 private:
  Value value_;
};

}  // namespace linalgd
