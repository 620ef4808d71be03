#include "client/io/npy.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/io/number.h"
#include "core/array/status_macros.h"

namespace linalgd::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxHeaderBytes = 1 << 20;

struct Header {
  DType dtype;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

// NumPy's name for `dtype`, without the byte order. Empty if it has none.
std::string TypeCode(DType dtype) {
  return dtype.is_opaque() ? absl::StrCat("V", dtype.size()) : dtype.row().numpy_code;
}

absl::StatusOr<DType> ParseTypeCode(absl::string_view code) {
  for (const DType::Row& row : DType::table()) {
    if (!code.empty() && code == row.numpy_code) return row.kind;
  }
  if (int64_t size = 0; absl::StartsWith(code, "V") && absl::SimpleAtoi(code.substr(1), &size)) {
    return DType::Opaque(size);
  }
  return InvalidArgument(
      "dtype ", Quote(code),
      " is not supported; save booleans, or numbers whose parts have up to 64 bits");
}

absl::Status DamagedHeader(absl::string_view key) {
  return InvalidArgument("damaged .npy header: no valid ", key);
}

// What follows "'key':" in `dictionary`, which has single quotes and no blanks; or nothing.
absl::string_view TextAfterKey(absl::string_view dictionary, absl::string_view key) {
  const std::string label = absl::StrCat("'", key, "':");
  const size_t start = dictionary.find(label);
  return start == dictionary.npos ? "" : dictionary.substr(start + label.size());
}

// The value of `key`, which stands between `open` and `close`.
absl::StatusOr<absl::string_view> EnclosedValue(absl::string_view dictionary, absl::string_view key,
                                                char open, char close) {
  const absl::string_view value = TextAfterKey(dictionary, key);
  const size_t end = value.find(close, 1);
  if (end == value.npos || value[0] != open) return DamagedHeader(key);
  return value.substr(1, end - 1);
}

absl::Status ParseShape(absl::string_view extents, Shape& shape) {
  if (extents.empty()) return absl::OkStatus();
  for (absl::string_view extent : absl::StrSplit(absl::StripSuffix(extents, ","), ',')) {
    absl::ConsumeSuffix(&extent, "L");
    if (extent.empty() || !std::all_of(extent.begin(), extent.end(), absl::ascii_isdigit)) {
      return DamagedHeader("shape");
    }
    if (!absl::SimpleAtoi(extent, &shape.emplace_back())) {
      return InvalidArgument("the extent ", Quote(extent), " is too large");
    }
  }
  if (shape.size() > kMaxRank) {
    return InvalidArgument("the array has rank ", shape.size(), ", but the limit is ", kMaxRank);
  }
  return absl::OkStatus();
}

absl::StatusOr<Header> ParseHeader(std::string dictionary) {
  std::erase_if(dictionary, absl::ascii_isspace);
  std::replace(dictionary.begin(), dictionary.end(), '"', '\'');
  if (absl::StartsWith(TextAfterKey(dictionary, "descr"), "[")) {
    return InvalidArgument("arrays of records are not supported; save a plain array");
  }
  Header header;
  LINALGD_ASSIGN_OR_RETURN(absl::string_view code, EnclosedValue(dictionary, "descr", '\'', '\''));
  header.big_endian = absl::StartsWith(code, ">");
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  LINALGD_ASSIGN_OR_RETURN(header.dtype, ParseTypeCode(code));

  const absl::string_view order = TextAfterKey(dictionary, "fortran_order");
  header.fortran_order = absl::StartsWith(order, "True");
  if (!header.fortran_order && !absl::StartsWith(order, "False"))
    return DamagedHeader("fortran_order");

  LINALGD_ASSIGN_OR_RETURN(const absl::string_view extents,
                           EnclosedValue(dictionary, "shape", '(', ')'));
  LINALGD_RETURN_IF_ERROR(ParseShape(extents, header.shape));
  return header;
}

absl::StatusOr<std::string> TakeHeaderBytes(ByteStream& input, size_t count) {
  std::string bytes(input.Peek(count).substr(0, count));
  if (bytes.size() < count) return InvalidArgument("truncated: the .npy header ends early");
  input.Skip(count);
  return bytes;
}

absl::StatusOr<Header> ReadHeader(ByteStream& input) {
  LINALGD_ASSIGN_OR_RETURN(const std::string start, TakeHeaderBytes(input, kMagic.size() + 2));
  const int version = static_cast<unsigned char>(start[kMagic.size()]);
  if (version < 1 || version > 3) {
    return InvalidArgument(".npy version ", version, " is not supported, only 1 to 3");
  }
  LINALGD_ASSIGN_OR_RETURN(const std::string field, TakeHeaderBytes(input, version == 1 ? 2 : 4));
  uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  if (length > kMaxHeaderBytes) {
    return InvalidArgument("the .npy header is too large: ", length, " bytes, but the limit is ",
                           kMaxHeaderBytes);
  }
  LINALGD_ASSIGN_OR_RETURN(std::string dictionary, TakeHeaderBytes(input, length));
  return ParseHeader(std::move(dictionary));
}

absl::StatusOr<std::vector<std::byte>> ReadData(ByteStream& input, size_t size) {
  std::vector<std::byte> data;
  // Reserved pages cost nothing until they are written, so a short file stays cheap.
  data.reserve(size);
  while (data.size() < size) {
    const absl::string_view next = input.Peek().substr(0, size - data.size());
    if (next.empty())
      return InvalidArgument("truncated: ", data.size(), " of ", size, " data bytes");
    const auto* first = reinterpret_cast<const std::byte*>(next.data());
    data.insert(data.end(), first, first + next.size());
    input.Skip(next.size());
  }
  if (!input.Peek().empty()) {
    return InvalidArgument("more than the ", size,
                           " data bytes that the header declares; save one array per file");
  }
  return data;
}

std::vector<std::byte> ToRowMajor(const std::vector<std::byte>& data, const Header& header) {
  const Shape& shape = header.shape;
  const int64_t size = header.dtype.size();
  Shape strides(shape.size(), size);
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    strides[axis] = strides[axis - 1] * shape[axis - 1];
  }
  std::vector<std::byte> result(data.size());
  Shape index(shape.size(), 0);
  int64_t from = 0;
  for (size_t to = 0; to < result.size(); to += size) {
    std::memcpy(&result[to], &data[from], size);
    for (int axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return result;
}

}  // namespace

bool IsNpy(ByteStream& input) { return absl::StartsWith(input.Peek(kMagic.size()), kMagic); }

absl::StatusOr<HostArray> ReadNpy(ByteStream& input, const ReadOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(const Header header, ReadHeader(input));
  LINALGD_RETURN_IF_ERROR(CheckSize(header.dtype, header.shape, options));
  LINALGD_ASSIGN_OR_RETURN(std::vector<std::byte> data,
                           ReadData(input, ByteCount(header.dtype, header.shape)));
  if (header.big_endian && !header.dtype.is_opaque()) {
    const int64_t size = header.dtype.real().size();
    for (auto element = data.begin(); element != data.end(); element += size) {
      std::reverse(element, element + size);
    }
  }
  if (header.fortran_order && header.shape.size() > 1) data = ToRowMajor(data, header);
  return HostArray::FromBytes(header.dtype, header.shape, std::move(data));
}

absl::Status WriteNpy(const HostArray& array, const ByteSink& sink) {
  const DType dtype = array.dtype();
  if (dtype == DType::kBF16) {
    LINALGD_ASSIGN_OR_RETURN(HostArray wide, HostArray::Zeros(DType::kF32, array.shape()));
    const absl::Span<const BFloat16> narrow = array.values<BFloat16>();
    std::transform(narrow.begin(), narrow.end(), wide.values<float>().begin(),
                   [](BFloat16 value) { return static_cast<double>(value); });
    return WriteNpy(wide, sink);
  }
  if (TypeCode(dtype).empty()) return InvalidArgument(".npy cannot hold ", dtype.name());
  std::string dictionary = absl::StrCat(
      "{'descr': '", dtype.size() == 1 || dtype.is_opaque() ? "|" : "<", TypeCode(dtype),
      "', 'fortran_order': False, 'shape': (", absl::StrJoin(array.shape(), ", "),
      array.shape().size() == 1 ? "," : "", "), }");
  // The data starts at a multiple of 64 bytes, after the version, the length and a line end.
  dictionary.append(63 - (kMagic.size() + 4 + dictionary.size()) % 64, ' ');
  dictionary += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(dictionary.size()),
                                          static_cast<char>(dictionary.size() >> 8)};
  LINALGD_RETURN_IF_ERROR(sink(absl::StrCat(kMagic, version_and_length, dictionary)));
  return sink({reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()});
}

}  // namespace linalgd::io
