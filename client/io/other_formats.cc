#include "client/io/other_formats.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/io/number.h"
#include "client/io/table/table_reader.h"
#include "core/array/status_macros.h"

namespace linalgd::io {
namespace {

constexpr size_t kDeclarationBytes = 64 << 10;
constexpr const char* kSaveAs = "save the array as .npy, Matrix Market or CSV";
constexpr const char* kAddBanner =
    "add a first line such as %%MatrixMarket matrix coordinate real general";

// Octave's text is a table only if it holds one full matrix.
absl::Status RefuseOctave(absl::string_view start) {
  const std::vector<absl::string_view> lines = absl::StrSplit(start, absl::ByAnyChar("\r\n"));
  int variables = 0;
  for (size_t i = 1; i < lines.size(); ++i) {
    absl::string_view type = lines[i];
    if (!absl::ConsumePrefix(&type, "# type: ")) continue;
    // Between CR and LF lies an empty piece.
    if (!absl::StartsWith(lines[i - (i > 1 && lines[i - 1].empty() ? 2 : 1)], "# name: ")) continue;
    for (const char* word : {"sparse", "diagonal", "permutation", "range", "complex", "struct"}) {
      if (absl::StrContains(type, word)) {
        return InvalidArgument("this is Octave's text for a ", Quote(type), "; ", kSaveAs);
      }
    }
    if (++variables > 1) {
      return InvalidArgument("this is Octave's text for several variables; save one per file");
    }
  }
  return absl::OkStatus();
}

bool NamesMatrixMarket(absl::string_view start) {
  std::string letters = absl::AsciiStrToLower(start);
  std::erase_if(letters, [](char c) { return !absl::ascii_isalpha(c); });
  return std::ranges::any_of(
      std::initializer_list<const char*>{"matrixmarket", "matrixcoordinate", "matrixarray"},
      [&](const char* words) { return absl::StrContains(letters, words); });
}

bool IsCount(double value) { return value >= 0 && value == std::trunc(value); }

// Whether `column` of `table`, from row `first` on, holds only whole numbers from 0 to `last`.
bool HoldsIndices(const HostArray& table, int64_t column, int64_t first, double last) {
  const absl::Span<const double> values = table.values<double>();
  const int64_t width = table.shape()[1];
  for (int64_t i = first * width + column; i < std::ssize(values); i += width) {
    if (!IsCount(values[i]) || values[i] > last) return false;
  }
  return true;
}

// Whether `table` is a size line and entries, in one of the forms that have equally long lines.
bool FitsMatrixMarket(const HostArray& table) {
  const auto entries = static_cast<double>(table.shape()[0] - 1);
  const absl::Span<const double> size = table.values<double>().first(table.shape()[1]);
  if (!std::ranges::all_of(size, IsCount)) return false;
  switch (size.size()) {
    case 1:
      return entries == size[0];
    case 2:  // A complex array, whole or as a triangle; or the coordinates of a vector.
      return entries == size[0] * size[1] ||
             (size[0] == size[1] && std::abs(2 * entries - size[0] * size[0]) == size[0]) ||
             (entries == size[1] && HoldsIndices(table, 0, 1, size[0]));
    case 3:  // The count of entries is left aside, since the file may be cut short as well.
      return (entries > 0 || size[2] == 0) && HoldsIndices(table, 0, 1, size[0]) &&
             HoldsIndices(table, 1, 1, size[1]);
    default:
      return false;
  }
}

std::string ExtensionOf(const std::string& name) {
  const std::string lower = absl::AsciiStrToLower(name);
  return std::filesystem::path(std::string(absl::StripSuffix(lower, ".gz"))).extension();
}

}  // namespace

absl::Status RefuseBinaryFormats(absl::string_view start) {
  struct Signature {
    size_t offset;
    absl::string_view bytes;
    const char* description;
  };
  static constexpr Signature kSignatures[] = {
      {0, "PK\x03\x04", "a zip archive, such as .npz or .xlsx"},
      {0, "\xd0\xcf\x11\xe0", "an .xls workbook"},
      {0, "\x89HDF", "an HDF5 file"},
      {0, "MATLAB 5.0 MAT", "a MATLAB file"},
      {0, "MATLAB 7.3 MAT", "a MATLAB file"},
      {0, "\x1f\x8b", "gzipped twice"},
      {4, "1AY&SY", "compressed with bzip2"},
      {0, "\xfd\x37zXZ", "compressed with xz"},
      {0, "\x28\xb5\x2f\xfd", "compressed with zstd"},
      {257, {"ustar\0", 6}, "a tar archive"},
      {257, {"ustar  \0", 8}, "a tar archive"},
  };
  for (const auto& [offset, bytes, description] : kSignatures) {
    if (offset < start.size() && absl::StartsWith(start.substr(offset), bytes)) {
      return InvalidArgument("this is ", description, "; unpack it, or ", kSaveAs);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<HostArray> ReadPlainTable(ByteStream& input, const std::string& name,
                                         const ReadOptions& options) {
  const absl::string_view start = input.Peek(kDeclarationBytes).substr(0, kDeclarationBytes);
  LINALGD_RETURN_IF_ERROR(RefuseOctave(start));
  const std::string extension = ExtensionOf(name);
  const bool market = extension == ".mtx" || extension == ".mm" || NamesMatrixMarket(start);
  const bool bitmap = absl::StartsWith(start, "P1\n") || absl::StartsWith(start, "P1\r");
  const bool sparse = extension == ".coo" || extension == ".ijv" || extension == ".tns";

  absl::StatusOr<HostArray> table = ReadTable(input, options);
  if (!table.ok()) {
    if (!market) return table;
    return absl::Status(
        table.status().code(),
        absl::StrCat(table.status().message(),
                     "; if this is Matrix Market, it lacks its banner: ", kAddBanner));
  }
  if (ElementCount(table->shape()) == 0) return table;
  if (market && FitsMatrixMarket(*table)) {
    return InvalidArgument("this is Matrix Market without a valid banner: ", kAddBanner,
                           "; if it is a plain table, do not name it as Matrix Market");
  }
  // Of Netpbm's images only a bitmap that is two wide has lines as long as its size line.
  if (bitmap && table->shape()[1] == 2 && table->values<double>()[0] == 2 &&
      table->values<double>()[1] == static_cast<double>(table->shape()[0] - 1)) {
    return InvalidArgument("this is a Netpbm image; ", kSaveAs);
  }
  if (sparse && table->shape()[1] > 2 && HoldsIndices(*table, 0, 0, HUGE_VAL) &&
      HoldsIndices(*table, 1, 0, HUGE_VAL)) {
    return InvalidArgument("this lists the indices and values of a sparse array, as ", extension,
                           " says; ", kSaveAs);
  }
  return table;
}

}  // namespace linalgd::io
