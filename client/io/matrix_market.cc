#include "client/io/matrix_market.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/io/cell_reader.h"
#include "client/io/number.h"
#include "client/io/table/table_writer.h"

namespace linalgd::io {
namespace {

using Complex = std::complex<double>;

constexpr size_t kBannerSearchBytes = 4096;

absl::string_view Start(ByteStream& input) {
  return input.Peek(kBannerSearchBytes).substr(0, kBannerSearchBytes);
}

// The words of `line` after "%%MatrixMarket", in lower case, if it is a banner.
std::optional<std::vector<std::string>> BannerWords(absl::string_view line) {
  if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "%")) return std::nullopt;
  std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(line), absl::ByAnyChar("% \t"), absl::SkipEmpty());
  if (words.empty() || words[0] != "matrixmarket") return std::nullopt;
  words.erase(words.begin());
  return words;
}

// The banner's word for numbers of `dtype`.
const char* FieldOf(DType dtype) {
  switch (dtype.row().category) {
    case DType::Category::kFloat:
      return "real";
    case DType::Category::kSigned:
    case DType::Category::kUnsigned:
    case DType::Category::kTruth:
      return "integer";
    case DType::Category::kComplex:
      return "complex";
    case DType::Category::kBytes:
      break;
  }
  std::abort();
}

// Whether `array` is a complex matrix, larger than 1 x 1, that equals its conjugate transpose.
bool IsHermitian(const HostArray& array) {
  const Shape& shape = array.shape();
  if (!array.dtype().is_complex() || shape.size() != 2 || shape[0] != shape[1] || shape[0] < 2) {
    return false;
  }
  return VisitReal(array.dtype().real(), [&]<typename T>(T) {
    const absl::Span<const std::complex<T>> values = array.values<std::complex<T>>();
    const int64_t n = shape[0];
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j <= i; ++j) {
        if (values[i * n + j] != std::conj(values[j * n + i])) return false;
      }
    }
    return true;
  });
}

class Reader {
 public:
  Reader(ByteStream& input, const ReadOptions& options)
      : input_(input), cells_(input, kBlanks), options_(options) {}

  absl::StatusOr<HostArray> Read() && {
    LINALGD_RETURN_IF_ERROR(ReadBanner());
    LINALGD_RETURN_IF_ERROR(ReadSize());
    const int64_t size_line = cells_.line();
    row_ = FirstStoredRow(0);
    for (int64_t entry = 0; entry < entries_; ++entry) {
      if (!cells_.NextRow()) {
        return InvalidArgument("truncated: ", entry, " of ", entries_, " entries that line ",
                               size_line, " declares");
      }
      LINALGD_RETURN_IF_ERROR(ReadFields());
      LINALGD_RETURN_IF_ERROR(coordinate_ ? AddCoordinateEntry() : AddArrayEntry());
    }
    if (cells_.NextRow()) return Error("more entries than declared (", entries_, ")");
    if (skipped_values_ > 0) {
      options_.on_note(absl::StrCat("skipped the values of ", skipped_values_,
                                    " entries and took 1 for each, since the banner says pattern"));
    }
    if (mirror_ != 0) Mirror();
    return std::move(array_);
  }

 private:
  template <typename... Pieces>
  absl::Status Error(const Pieces&... pieces) const {
    return ErrorAtLine(cells_.line(), pieces...);
  }

  absl::Status ReadBanner() {
    for (int64_t line = 1; !input_.Peek().empty(); ++line) {
      const absl::string_view start = Start(input_);
      const absl::string_view text =
          absl::StripAsciiWhitespace(start.substr(0, start.find_first_of("\r\n")));
      const std::optional<std::vector<std::string>> words = BannerWords(text);
      if (!words && !text.empty() && text[0] != '%' && text[0] != '#') {
        return ErrorAtLine(line, Quote(text), " stands before the Matrix Market banner");
      }
      cells_.SkipLine();
      if (words) return WithContext(absl::StrCat("line ", line), UseBanner(*words));
    }
    return InvalidArgument("no Matrix Market banner");
  }

  absl::Status UseBanner(const std::vector<std::string>& words) {
    struct Choice {
      const char* name;
      std::vector<absl::string_view> known;
    };
    const Choice choices[] = {
        {"object", {"matrix", "vector"}},
        {"format", {"coordinate", "array"}},
        {"field", {"real", "double", "complex", "integer", "unsigned-integer", "pattern"}},
        {"symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"}}};
    if (words.size() != std::size(choices)) {
      return InvalidArgument(
          "the banner needs an object, a format, a field and a symmetry, as in "
          "%%MatrixMarket matrix coordinate real general");
    }
    for (size_t i = 0; i < words.size(); ++i) {
      const auto& [name, known] = choices[i];
      if (std::find(known.begin(), known.end(), words[i]) == known.end()) {
        return InvalidArgument("unknown ", name, " ", Quote(words[i]), "; expected one of ",
                               absl::StrJoin(known, ", "));
      }
    }
    rank_ = words[0] == "vector" ? 1 : 2;
    coordinate_ = words[1] == "coordinate";
    pattern_ = words[2] == "pattern";
    parts_ = words[2] == "complex" ? 2 : 1;
    hermitian_ = words[3] == "hermitian";
    integer_ = absl::EndsWith(words[2], "integer");
    if (words[3] != "general") mirror_ = words[3] == "skew-symmetric" ? -1 : 1;
    if (pattern_ && !coordinate_) return InvalidArgument("a pattern needs the coordinate format");
    return absl::OkStatus();
  }

  absl::Status ReadSize() {
    if (!cells_.NextRow()) return Error("truncated: no line gives the size");
    LINALGD_RETURN_IF_ERROR(ReadFields());
    if (field_count_ != rank_ + coordinate_) {
      return Error("the size line needs ", rank_ == 2 ? "rows and columns" : "a length",
                   coordinate_ ? " and a count of entries" : "", ", but has ", field_count_,
                   " values");
    }
    Shape shape;
    for (int i = 0; i < field_count_; ++i) {
      LINALGD_ASSIGN_OR_RETURN(const int64_t size, NonNegativeField(i));
      shape.push_back(size);
    }
    entries_ = shape.back();
    shape.resize(rank_);
    rows_ = shape[0];
    columns_ = rank_ == 2 ? shape[1] : 1;
    if (mirror_ != 0 && rows_ != columns_) {
      return Error("a symmetric matrix must be square, not ", rows_, " x ", columns_);
    }
    const DType dtype = parts_ == 2 ? DType::kC128 : DType::kF64;
    LINALGD_RETURN_IF_ERROR(
        WithContext(absl::StrCat("line ", cells_.line()), CheckSize(dtype, shape, options_)));
    if (!coordinate_) entries_ = mirror_ == 0 ? rows_ * columns_ : rows_ * (rows_ + mirror_) / 2;
    LINALGD_ASSIGN_OR_RETURN(array_, HostArray::Zeros(dtype, shape));
    values_ = reinterpret_cast<double*>(array_.bytes().data());
    return absl::OkStatus();
  }

  // Counts all the fields of the line. Those beyond the longest valid line share the last slot.
  absl::Status ReadFields() {
    for (field_count_ = 0;;) {
      Cell& field = fields_[std::min<size_t>(field_count_++, fields_.size() - 1)];
      LINALGD_RETURN_IF_ERROR(cells_.Read(field));
      if (field.ends_row) return absl::OkStatus();
    }
  }

  absl::StatusOr<int64_t> NonNegativeField(int index) const {
    const std::string& text = fields_[index].text;
    if (int64_t whole = 0; absl::SimpleAtoi(text, &whole) && whole >= 0) return whole;
    const bool digits = !text.empty() && std::all_of(text.begin(), text.end(), absl::ascii_isdigit);
    return Error(Quote(text), digits ? " is too large" : " is not a whole number of 0 or more");
  }

  // The file counts from 1, and the result from 0.
  absl::StatusOr<int64_t> IndexField(int index, const char* name, int64_t extent) const {
    LINALGD_ASSIGN_OR_RETURN(const int64_t position, NonNegativeField(index));
    if (position >= 1 && position <= extent) return position - 1;
    return Error(name, " ", position, " of ", extent, " does not exist",
                 position == 0 ? ": indices start at 1" : "");
  }

  absl::StatusOr<double> ValueField(int index) const {
    const std::string& text = fields_[index].text;
    const std::optional<double> value = ParseNumber(text);
    if (!value) return Error(WhyNotANumber(text));
    if (integer_ && *value != std::trunc(*value)) {
      return Error(Quote(text), " is not an integer, which the banner declares");
    }
    return *value;
  }

  // The value that starts at field `index`.
  absl::StatusOr<Complex> ValueFields(int index) const {
    if (pattern_) return Complex(1);
    LINALGD_ASSIGN_OR_RETURN(const double real, ValueField(index));
    LINALGD_ASSIGN_OR_RETURN(const double imaginary, parts_ == 2 ? ValueField(index + 1) : 0.0);
    return Complex(real, imaginary);
  }

  absl::Status CheckDiagonal(int64_t row, int64_t column, Complex value) const {
    if (row != column) return absl::OkStatus();
    if (mirror_ < 0 && value != 0.0)
      return Error("a skew-symmetric matrix has zeros on its diagonal");
    if (hermitian_ && value.imag() != 0) return Error("a Hermitian matrix has a real diagonal");
    return absl::OkStatus();
  }

  absl::Status CheckFieldCount(int expected) const {
    if (field_count_ == expected) return absl::OkStatus();
    if (field_count_ == expected - parts_ && !pattern_) return Error("the entry has no value");
    if (field_count_ == expected - 1 && parts_ == 2)
      return Error("the entry has no imaginary part");
    return Error("the entry has ", field_count_, " fields, but the banner calls for ", expected);
  }

  absl::Status AddCoordinateEntry() {
    // Published collections have pattern files that kept their values. The banner decides.
    if (pattern_ && field_count_ == rank_ + 1) {
      LINALGD_RETURN_IF_ERROR(ValueField(rank_).status());
      ++skipped_values_;
    } else {
      LINALGD_RETURN_IF_ERROR(CheckFieldCount(rank_ + (pattern_ ? 0 : parts_)));
    }
    LINALGD_ASSIGN_OR_RETURN(const int64_t row, IndexField(0, "row", rows_));
    LINALGD_ASSIGN_OR_RETURN(const int64_t column,
                             rank_ == 2 ? IndexField(1, "column", columns_) : 0);
    LINALGD_ASSIGN_OR_RETURN(const Complex value, ValueFields(rank_));
    LINALGD_RETURN_IF_ERROR(CheckDiagonal(row, column, value));
    if (mirror_ != 0 && row != column && value != 0.0 && Get(column, row) != 0.0) {
      return Error("both (", row + 1, ", ", column + 1, ") and (", column + 1, ", ", row + 1,
                   ") are given, but the banner says that one stands for both; if the file holds "
                   "the whole matrix, write general there");
    }
    for (int part = 0; part < parts_; ++part) {
      double& sum = PartsAt(row, column)[part];
      const double term = part == 0 ? value.real() : value.imag();
      if (std::isfinite(sum) && std::isfinite(term) && std::isinf(sum + term)) {
        return Error("the sum of the entries at this place is too large for f64");
      }
      // 0 + -0 would lose the sign.
      sum = sum == 0 ? term : sum + term;
    }
    return absl::OkStatus();
  }

  // The entries run down the columns.
  absl::Status AddArrayEntry() {
    LINALGD_RETURN_IF_ERROR(CheckFieldCount(parts_));
    LINALGD_ASSIGN_OR_RETURN(const Complex value, ValueFields(0));
    LINALGD_RETURN_IF_ERROR(CheckDiagonal(row_, column_, value));
    Set(row_, column_, value);
    if (++row_ == rows_) row_ = FirstStoredRow(++column_);
    return absl::OkStatus();
  }

  int64_t FirstStoredRow(int64_t column) const { return mirror_ == 0 ? 0 : column + (mirror_ < 0); }

  // Fills in the other triangle. So far at most one of a[i,j] and a[j,i] is set.
  void Mirror() {
    for (int64_t i = 0; i < rows_; ++i) {
      for (int64_t j = 0; j < i; ++j) {
        if (Get(i, j) != 0.0) {
          Set(j, i, Mirrored(Get(i, j)));
        } else if (Get(j, i) != 0.0) {
          Set(i, j, Mirrored(Get(j, i)));
        }
      }
    }
  }

  // Subtracts from 0, so that a part that is 0 does not become -0.
  Complex Mirrored(Complex value) const {
    return {mirror_ < 0 ? 0 - value.real() : value.real(),
            mirror_ < 0 || hermitian_ ? 0 - value.imag() : value.imag()};
  }

  double* PartsAt(int64_t row, int64_t column) const {
    return values_ + (row * columns_ + column) * parts_;
  }
  Complex Get(int64_t row, int64_t column) const {
    const double* parts = PartsAt(row, column);
    return {parts[0], parts_ == 2 ? parts[1] : 0};
  }
  void Set(int64_t row, int64_t column, Complex value) {
    PartsAt(row, column)[0] = value.real();
    if (parts_ == 2) PartsAt(row, column)[1] = value.imag();
  }

  ByteStream& input_;
  CellReader cells_;
  const ReadOptions& options_;

  int rank_ = 2;
  bool coordinate_ = false;
  bool pattern_ = false;
  bool integer_ = false;
  // The fields of a value: 2 if it is complex.
  int parts_ = 1;
  // a[j,i] = mirror_ * a[i,j], conjugated if `hermitian_`; or 0 if the file holds both.
  int mirror_ = 0;
  bool hermitian_ = false;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t entries_ = 0;

  std::array<Cell, 5> fields_;
  int64_t field_count_ = 0;
  int64_t skipped_values_ = 0;
  // Where the next entry of the array format goes.
  int64_t row_ = 0;
  int64_t column_ = 0;
  HostArray array_;
  // The parts of its elements.
  double* values_ = nullptr;
};

}  // namespace

bool IsMatrixMarket(ByteStream& input) {
  for (const absl::string_view line : absl::StrSplit(Start(input), absl::ByAnyChar("\r\n"))) {
    if (BannerWords(line)) return true;
  }
  return false;
}

absl::StatusOr<HostArray> ReadMatrixMarket(ByteStream& input, const ReadOptions& options) {
  return Reader(input, options).Read();
}

absl::Status WriteMatrixMarket(const HostArray& array, const ByteSink& sink) {
  const Shape& shape = array.shape();
  const int64_t rows = shape.empty() ? 1 : shape[0];
  const int64_t columns = shape.size() < 2 ? 1 : shape[1];
  const bool hermitian = IsHermitian(array);
  std::string text =
      absl::StrCat("%%MatrixMarket matrix array ", FieldOf(array.dtype()),
                   hermitian ? " hermitian\n" : " general\n", rows, " ", columns, "\n");
  for (int64_t i = 0; i < rows * columns; ++i) {
    if (hermitian && i % rows < i / rows) continue;
    AppendElement(array, i % rows * columns + i / rows, ComplexStyle::kTwoFields, text);
    text += '\n';
    LINALGD_RETURN_IF_ERROR(FlushIfLong(text, sink));
  }
  return sink(text);
}

}  // namespace linalgd::io
