#include "client/io/table_writer.h"

#include <charconv>
#include <cmath>
#include <iterator>
#include <type_traits>

#include "core/array/status_macros.h"

namespace linalgd::io {

void AppendElement(const HostArray& array, int64_t index, std::string& text) {
  char digits[32];
  const char* end = VisitNumber(array.dtype(), [&]<typename T>(T) {
    const T element = array.values<T>()[index];
    if constexpr (std::is_integral_v<T>) {
      return std::to_chars(digits, std::end(digits), element).ptr;
    } else {
      // The sign of a NaN means nothing, and differs between devices.
      const auto value = static_cast<double>(element);
      return std::to_chars(digits, std::end(digits), std::isnan(value) ? std::abs(value) : value)
          .ptr;
    }
  });
  text.append(digits, end - digits);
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
    AppendElement(array, i, text);
    // A first row of 0,1,2 would look like the header that pandas writes.
    if (i == 0 && text == "0" && separator != ' ' && array.dtype().is_float()) text += ".0";
    text += (i + 1) % columns == 0 ? '\n' : separator;
    LINALGD_RETURN_IF_ERROR(FlushIfLong(text, sink));
  }
  return sink(text);
}

}  // namespace linalgd::io
