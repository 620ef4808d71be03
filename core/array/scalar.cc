#include "core/array/scalar.h"

#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "core/array/status_macros.h"

namespace linalgd {
namespace {

// `number` as a T, or nothing if T has no such value.
template <typename T, typename Number>
std::optional<T> Narrow(Number number) {
  if constexpr (!std::is_integral_v<T>) {
    const T rounded = static_cast<T>(number);
    if (std::isinf(static_cast<double>(rounded)) && !std::isinf(number)) return std::nullopt;
    return rounded;
  } else if constexpr (std::is_integral_v<Number>) {
    if (!std::in_range<T>(number)) return std::nullopt;
    return static_cast<T>(number);
  } else {
    const double end = std::ldexp(1.0, std::numeric_limits<T>::digits);
    if (number != std::trunc(number) || number >= end ||
        number < (std::is_signed_v<T> ? -end : 0)) {
      return std::nullopt;
    }
    return static_cast<T>(number);
  }
}

template <typename Number>
absl::StatusOr<std::string> EncodeValue(Number number, DType dtype) {
  if (dtype.is_opaque()) {
    return InvalidArgument("a value of ", dtype.name(), " is ", dtype.size(),
                           " bytes, not a number");
  }
  if (dtype.is_complex()) {
    LINALGD_ASSIGN_OR_RETURN(const std::string real, EncodeValue(number, dtype.real()));
    return real + std::string(real.size(), '\0');
  }
  if (dtype == DType::kBool) {
    if (number == 0 || number == 1) return std::string(1, number == 1 ? '\1' : '\0');
    return InvalidArgument("value ", number, " is not 0 or 1, as needed for bool");
  }
  return VisitNumber(dtype, [&]<typename T>(T) -> absl::StatusOr<std::string> {
    if (const std::optional<T> element = Narrow<T>(number)) {
      return std::string(reinterpret_cast<const char*>(&*element), sizeof(T));
    }
    char digits[32];
    const std::string text(digits, std::to_chars(digits, std::end(digits), number).ptr);
    const bool whole = std::trunc(number) == static_cast<double>(number);
    return InvalidArgument("value ", text,
                           whole ? " is out of range for " : " is not an integer, as needed for ",
                           dtype.name());
  });
}

absl::StatusOr<std::string> EncodeValue(const std::string& bytes, DType dtype) {
  if (std::ssize(bytes) == dtype.size()) return bytes;
  return InvalidArgument("a value of ", dtype.name(), " is ", dtype.size(), " bytes, not ",
                         bytes.size());
}

}  // namespace

absl::StatusOr<std::string> Scalar::Encode(DType dtype) const {
  return std::visit([&](const auto& value) { return EncodeValue(value, dtype); }, value_);
}

}  // namespace linalgd
