#include "client/io/table/table_writer.h"

#include <charconv>
#include <cmath>
#include <complex>
#include <iterator>
#include <type_traits>
#include <vector>

#include "client/io/table/numeric_header.h"
#include "core/array/status_macros.h"

namespace linalgd::io {
namespace {

// Whether `text`, the first number of `array`, needs a point so that its row reads back as data.
bool NeedsPoint(const std::string& text, const HostArray& array, int64_t columns, char separator) {
  if (!array.dtype().is_float() || text.find_first_not_of("-0123456789") != text.npos) return false;
  if (text == "0" && separator != kBlanks) return true;
  const int64_t rows = ElementCount(array.shape()) / columns;
  if (rows < 2) return false;
  std::vector<double> start(2 * columns);
  VisitFloat(array.dtype(), [&]<typename T>(T) {
    for (size_t i = 0; i < start.size(); ++i) start[i] = static_cast<double>(array.values<T>()[i]);
  });
  const absl::Span<const double> both = start;
  return CanPassForHeader(both.first(columns), both.last(columns), rows, separator);
}

template <typename T>
void Append(T number, ComplexStyle /*style*/, std::string& text) {
  char digits[32];
  if constexpr (std::is_integral_v<T>) {
    text.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
  } else {
    // The sign of a NaN means nothing, and differs between devices.
    const auto value = static_cast<double>(number);
    text.append(
        digits,
        std::to_chars(digits, std::end(digits), std::isnan(value) ? std::abs(value) : value).ptr);
  }
}

void Append(Bool value, ComplexStyle /*style*/, std::string& text) { text += value ? '1' : '0'; }

template <typename T>
void Append(std::complex<T> number, ComplexStyle style, std::string& text) {
  Append(number.real(), style, text);
  if (style == ComplexStyle::kTwoFields) {
    text += ' ';
  } else if (!std::signbit(number.imag()) || std::isnan(number.imag())) {
    text += '+';
  }
  Append(number.imag(), style, text);
  if (style == ComplexStyle::kPython) text += 'j';
}

}  // namespace

void AppendElement(const HostArray& array, int64_t index, ComplexStyle style, std::string& text) {
  VisitElement(array.dtype(),
               [&]<typename T>(T) { Append(array.values<T>()[index], style, text); });
}

absl::Status FlushIfLong(std::string& text, const ByteSink& sink) {
  if (text.size() < (64 << 10)) return absl::OkStatus();
  LINALGD_RETURN_IF_ERROR(sink(text));
  text.clear();
  return absl::OkStatus();
}

absl::Status WriteTable(const HostArray& array, char separator, const ByteSink& sink) {
  const Shape& shape = array.shape();
  const int64_t count = ElementCount(shape);
  const int64_t columns = shape.size() < 2 ? 1 : shape.back();
  const int64_t per_matrix = shape.size() < 2 ? count : columns * shape[shape.size() - 2];
  std::string text;
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0 && i % per_matrix == 0) text += '\n';
    AppendElement(array, i, ComplexStyle::kPython, text);
    if (i == 0 && NeedsPoint(text, array, columns, separator)) text += ".0";
    text += (i + 1) % columns == 0 ? '\n' : separator;
    LINALGD_RETURN_IF_ERROR(FlushIfLong(text, sink));
  }
  return sink(text);
}

}  // namespace linalgd::io
