#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/array/small_float.h"

namespace linalgd {

// An element of DType::kBool. Unlike a `bool` it may hold any byte, and is true unless that is 0.
struct Bool {
  explicit operator bool() const { return byte != 0; }

  uint8_t byte;
};

// The type of an array's elements: a number, or 1 to 256 bytes that are only ever moved.
class DType {
 public:
  enum Kind {
    kF16,
    kBF16,
    kF32,
    kF64,
    kI8,
    kI16,
    kI32,
    kI64,
    kU8,
    kU16,
    kU32,
    kU64,
    kOpaque,
    kBool,
    kC64,
    kC128
  };
  enum class Category { kFloat, kSigned, kUnsigned, kBytes, kTruth, kComplex };
  static constexpr int kMaxSize = 256;

  // What is known of a kind. The table follows this class.
  struct Row {
    Kind kind;
    const char* name;  // On the wire it is DATA_TYPE_ and this in capitals.
    int size;
    Category category;
    Kind real;               // Of a real part.
    int precision;           // The bits of a float's significand.
    const char* numpy_code;  // Without the byte order. Empty if NumPy has none.
  };
  static constexpr absl::Span<const Row> table();

  // Implicit, so that `DType::kF32` names a dtype. kOpaque alone has one byte.
  constexpr DType(Kind kind = kF64) : kind_(kind), size_(RowOf(kind).size) {}

  static absl::StatusOr<DType> Opaque(int64_t size);
  // The inverse of name().
  static absl::StatusOr<DType> Parse(std::string_view name);

  // The dtype of the C++ element type T. A `bool` counts as an unsigned integer: see Bool.
  template <typename T>
  static constexpr DType Of();

  constexpr Kind kind() const { return kind_; }
  constexpr const Row& row() const { return RowOf(kind_); }
  // Bytes per element.
  constexpr int64_t size() const { return size_; }
  constexpr bool is_float() const { return row().category == Category::kFloat; }
  // f32 or f64.
  constexpr bool is_wide_float() const { return kind_ == kF32 || kind_ == kF64; }
  constexpr bool is_integer() const {
    return row().category == Category::kSigned || row().category == Category::kUnsigned;
  }
  constexpr bool is_complex() const { return row().category == Category::kComplex; }
  // The dtype of a real part.
  constexpr DType real() const { return is_complex() ? DType(row().real) : *this; }
  // Of f32, f64, c64 or c128: the complex dtype of that precision.
  constexpr DType complex() const { return real() == DType(kF32) ? kC64 : kC128; }
  constexpr bool is_opaque() const { return kind_ == kOpaque; }
  // Of a float: the largest relative error of one rounding, which LAPACK calls eps.
  constexpr double epsilon() const {
    return 1 / static_cast<double>(int64_t{1} << row().precision);
  }
  // "f32", "u8", "opaque12".
  std::string name() const;

  constexpr bool operator==(const DType&) const = default;

 private:
  static constexpr const Row& RowOf(Kind kind);

  Kind kind_;
  int size_;
};

namespace dtype_internal {

using enum DType::Kind;
using enum DType::Category;

// A row, with the C++ type of an element.
template <typename T>
struct Typed {
  using Element = T;
  DType::Row row;
};

inline constexpr std::tuple kTypedRows = {
    Typed<Float16>{{kF16, "f16", 2, kFloat, kF16, 11, "f2"}},
    Typed<BFloat16>{{kBF16, "bf16", 2, kFloat, kBF16, 8, ""}},
    Typed<float>{{kF32, "f32", 4, kFloat, kF32, 24, "f4"}},
    Typed<double>{{kF64, "f64", 8, kFloat, kF64, 53, "f8"}},
    Typed<int8_t>{{kI8, "i8", 1, kSigned, kI8, 0, "i1"}},
    Typed<int16_t>{{kI16, "i16", 2, kSigned, kI16, 0, "i2"}},
    Typed<int32_t>{{kI32, "i32", 4, kSigned, kI32, 0, "i4"}},
    Typed<int64_t>{{kI64, "i64", 8, kSigned, kI64, 0, "i8"}},
    Typed<uint8_t>{{kU8, "u8", 1, kUnsigned, kU8, 0, "u1"}},
    Typed<uint16_t>{{kU16, "u16", 2, kUnsigned, kU16, 0, "u2"}},
    Typed<uint32_t>{{kU32, "u32", 4, kUnsigned, kU32, 0, "u4"}},
    Typed<uint64_t>{{kU64, "u64", 8, kUnsigned, kU64, 0, "u8"}},
    Typed<void>{{kOpaque, "opaque", 1, kBytes, kOpaque, 0, ""}},
    Typed<Bool>{{kBool, "bool", 1, kTruth, kBool, 0, "b1"}},
    Typed<std::complex<float>>{{kC64, "c64", 8, kComplex, kF32, 24, "c8"}},
    Typed<std::complex<double>>{{kC128, "c128", 16, kComplex, kF64, 53, "c16"}},
};

// By kind.
inline constexpr auto kRows = std::apply(
    [](const auto&... typed) {
      std::array<DType::Row, sizeof...(typed)> rows = {};
      ((rows.at(typed.row.kind) = typed.row), ...);
      return rows;
    },
    kTypedRows);

template <size_t kRow>
using ElementAt = std::tuple_element_t<kRow, decltype(kTypedRows)>::Element;

// Integers go by sign and size, since `long` and `long long` are two types.
template <typename T, size_t kRow = 0>
constexpr DType::Kind KindOf() {
  constexpr DType::Row row = std::get<kRow>(kTypedRows).row;
  if constexpr (std::is_integral_v<T>
                    ? row.category == (std::is_signed_v<T> ? kSigned : kUnsigned) &&
                          row.size == sizeof(T)
                    : std::is_same_v<T, ElementAt<kRow>>) {
    return row.kind;
  } else {
    return KindOf<T, kRow + 1>();
  }
}

constexpr bool IsElement(const DType::Row& row) { return row.category != kBytes; }
constexpr bool IsNumber(const DType::Row& row) {
  return row.category == kFloat || row.category == kSigned || row.category == kUnsigned;
}
constexpr bool IsFloat(const DType::Row& row) { return row.category == kFloat; }
constexpr bool IsReal(const DType::Row& row) { return row.kind == kF32 || row.kind == kF64; }
constexpr bool IsFactorizable(const DType::Row& row) {
  return IsReal(row) || row.category == kComplex;
}

// The shape rules refuse a dtype that an operation does not take, so none reaches the end.
template <auto kAccepts, size_t kRow = 0, typename Visitor>
auto Visit(DType dtype, Visitor& visit) -> decltype(visit(double{})) {
  if constexpr (kRow == kRows.size()) {
    std::abort();
  } else {
    constexpr DType::Row row = std::get<kRow>(kTypedRows).row;
    if constexpr (kAccepts(row)) {
      if (dtype.kind() == row.kind) return visit(ElementAt<kRow>{});
    }
    return Visit<kAccepts, kRow + 1>(dtype, visit);
  }
}

}  // namespace dtype_internal

constexpr absl::Span<const DType::Row> DType::table() {
  return {dtype_internal::kRows.data(), dtype_internal::kRows.size()};
}

constexpr const DType::Row& DType::RowOf(Kind kind) { return dtype_internal::kRows[kind]; }

template <typename T>
constexpr DType DType::Of() {
  return dtype_internal::KindOf<std::remove_cv_t<T>>();
}

// Calls `visit(T{})` with the C++ type of `dtype`, which must not be opaque. The set of those
// types grows from release to release.
template <typename Visitor>
decltype(auto) VisitElement(DType dtype, Visitor&& visit) {
  return dtype_internal::Visit<dtype_internal::IsElement>(dtype, visit);
}

// The same for an integer or a float.
template <typename Visitor>
decltype(auto) VisitNumber(DType dtype, Visitor&& visit) {
  return dtype_internal::Visit<dtype_internal::IsNumber>(dtype, visit);
}

// The same for a float.
template <typename Visitor>
decltype(auto) VisitFloat(DType dtype, Visitor&& visit) {
  return dtype_internal::Visit<dtype_internal::IsFloat>(dtype, visit);
}

// The same for f32 or f64.
template <typename Visitor>
decltype(auto) VisitReal(DType dtype, Visitor&& visit) {
  return dtype_internal::Visit<dtype_internal::IsReal>(dtype, visit);
}

// The same for f32, f64, c64 or c128.
template <typename Visitor>
decltype(auto) VisitFactorizable(DType dtype, Visitor&& visit) {
  return dtype_internal::Visit<dtype_internal::IsFactorizable>(dtype, visit);
}

}  // namespace linalgd
