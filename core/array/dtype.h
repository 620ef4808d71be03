#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/status/statusor.h"
#include "core/array/small_float.h"

namespace linalgd {

// The type of an array's elements: a number, or 1 to 256 bytes that are only ever moved.
class DType {
 public:
  enum Kind { kF16, kBF16, kF32, kF64, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kOpaque };
  static constexpr int kMaxSize = 256;

  // Implicit, so that `DType::kF32` names a dtype. kOpaque alone has one byte.
  constexpr DType(Kind kind = kF64) : kind_(kind), size_(kSizes[kind]) {}

  static absl::StatusOr<DType> Opaque(int64_t size);
  // The inverse of name().
  static absl::StatusOr<DType> Parse(std::string_view name);

  // The dtype of the C++ number type T.
  template <typename T>
  static constexpr DType Of() {
    if constexpr (std::is_same_v<T, Float16>) {
      return kF16;
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      return kBF16;
    } else if constexpr (std::is_floating_point_v<T>) {
      static_assert(sizeof(T) <= 8);
      return sizeof(T) == 4 ? kF32 : kF64;
    } else {
      static_assert(std::is_integral_v<T>);
      return static_cast<Kind>((std::is_signed_v<T> ? kI8 : kU8) + std::countr_zero(sizeof(T)));
    }
  }

  constexpr Kind kind() const { return kind_; }
  // Bytes per element.
  constexpr int64_t size() const { return size_; }
  constexpr bool is_float() const { return kind_ <= kF64; }
  constexpr bool is_opaque() const { return kind_ == kOpaque; }
  // "f32", "u8", "opaque12".
  std::string name() const;

  constexpr bool operator==(const DType&) const = default;

 private:
  static constexpr int kSizes[] = {2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};

  Kind kind_;
  int size_;
};

// Calls `visit(T{})` with the C++ type of `dtype`, which must be a float.
template <typename Visitor>
decltype(auto) VisitFloat(DType dtype, Visitor&& visit) {
  if (dtype == DType::kF16) return visit(Float16{});
  if (dtype == DType::kBF16) return visit(BFloat16{});
  if (dtype == DType::kF32) return visit(float{});
  return visit(double{});
}

// Calls `visit(T{})` with the C++ type of `dtype`, which must not be opaque.
template <typename Visitor>
decltype(auto) VisitNumber(DType dtype, Visitor&& visit) {
  if (dtype == DType::kI8) return visit(int8_t{});
  if (dtype == DType::kI16) return visit(int16_t{});
  if (dtype == DType::kI32) return visit(int32_t{});
  if (dtype == DType::kI64) return visit(int64_t{});
  if (dtype == DType::kU8) return visit(uint8_t{});
  if (dtype == DType::kU16) return visit(uint16_t{});
  if (dtype == DType::kU32) return visit(uint32_t{});
  if (dtype == DType::kU64) return visit(uint64_t{});
  return VisitFloat(dtype, visit);
}

}  // namespace linalgd
