#include "client/io/array_file.h"

#include <cstdlib>
#include <filesystem>
#include <new>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/io/byte_stream.h"
#include "client/io/matrix_market.h"
#include "client/io/npy.h"
#include "client/io/number.h"
#include "client/io/other_formats.h"
#include "client/io/table/table_writer.h"
#include "core/array/status_macros.h"

namespace linalgd::io {
namespace {

constexpr size_t kSignatureBytes = 512;

// Puts the decoders that the content needs in front of `input`, and reads through them.
absl::StatusOr<HostArray> DecodeAndRead(std::unique_ptr<ByteStream>& input, const std::string& name,
                                        const ReadOptions& options) {
  const auto start = [&] { return input->Peek(kSignatureBytes).substr(0, kSignatureBytes); };
  if (absl::StartsWith(start(), "\x1f\x8b")) input = Gunzip(std::move(input));
  if (IsNpy(*input)) return ReadNpy(*input, options);
  LINALGD_RETURN_IF_ERROR(RefuseBinaryFormats(start()));

  // Without a byte-order mark, UTF-16 shows in the zero half of its first character.
  const bool big_endian = absl::StartsWith(start(), "\xfe\xff") || start().find('\0') == 0;
  if (big_endian || absl::StartsWith(start(), "\xff\xfe") || start().find('\0') == 1) {
    input = DecodeUtf16(std::move(input), big_endian);
  }
  constexpr absl::string_view kByteOrderMark = "\ufeff";
  while (absl::StartsWith(start(), kByteOrderMark)) input->Skip(kByteOrderMark.size());
  if (absl::StrContains(start(), '\0')) {
    return InvalidArgument(
        "this is binary data, not .npy, Matrix Market or text in UTF-8 or UTF-16");
  }
  return IsMatrixMarket(*input) ? ReadMatrixMarket(*input, options)
                                : ReadPlainTable(*input, name, options);
}

absl::StatusOr<HostArray> Read(std::unique_ptr<ByteStream> input, const std::string& name,
                               const ReadOptions& options) {
  // Notes are held back until the file has been read: beside an error they would only distract.
  std::vector<std::string> notes;
  ReadOptions collecting = options;
  collecting.on_note = [&](const std::string& note) { notes.push_back(note); };
  absl::StatusOr<HostArray> array;
  try {
    array = DecodeAndRead(input, name, collecting);
  } catch (const std::bad_alloc&) {
    return ResourceExhausted(name, ": too large for the memory that this process can get");
  }
  LINALGD_RETURN_IF_ERROR(WithContext(name, input->status()));
  LINALGD_RETURN_IF_ERROR(WithContext(name, array.status()));
  for (const std::string& note : notes) options.on_note(absl::StrCat(name, ": ", note));
  return array;
}

enum class Format { kNpy, kMatrixMarket, kCommas, kTabs, kSpaces };

absl::StatusOr<Format> FormatOf(const std::string& path) {
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  if (extension == ".npy") return Format::kNpy;
  if (extension == ".mtx" || extension == ".mm") return Format::kMatrixMarket;
  if (extension == ".csv") return Format::kCommas;
  if (extension == ".tsv") return Format::kTabs;
  if (extension == ".txt" || extension == ".dat" || extension.empty()) return Format::kSpaces;
  return InvalidArgument("cannot write the format ", Quote(extension),
                         "; end the name in .npy, .mtx, .csv, .tsv or .txt");
}

absl::Status CheckFitsText(const std::string& path, const HostArray& array) {
  if (array.dtype().is_opaque()) {
    return InvalidArgument("text cannot hold ", array.dtype().name(), " elements; write .npy");
  }
  if (array.shape().size() > 2 && path != "-") {
    return InvalidArgument("text cannot hold shape ", ToString(array.shape()), "; write .npy");
  }
  return absl::OkStatus();
}

absl::Status Write(const std::string& path, const HostArray& array, const ByteSink& sink) {
  LINALGD_ASSIGN_OR_RETURN(const Format format, FormatOf(path));
  if (format != Format::kNpy) LINALGD_RETURN_IF_ERROR(CheckFitsText(path, array));
  switch (format) {
    case Format::kNpy:
      return WriteNpy(array, sink);
    case Format::kMatrixMarket:
      return WriteMatrixMarket(array, sink);
    case Format::kCommas:
      return WriteTable(array, ',', sink);
    case Format::kTabs:
      return WriteTable(array, '\t', sink);
    case Format::kSpaces:
      return WriteTable(array, ' ', sink);
  }
  std::abort();
}

std::string OutputName(const std::string& path) { return path == "-" ? "standard output" : path; }

}  // namespace

absl::StatusOr<HostArray> ReadArrayFile(const std::string& path, const ReadOptions& options) {
  const std::string name = path == "-" ? "standard input" : path;
  absl::StatusOr<std::unique_ptr<ByteStream>> input = OpenFile(path);
  LINALGD_RETURN_IF_ERROR(WithContext(name, input.status()));
  return Read(*std::move(input), name, options);
}

absl::StatusOr<HostArray> ReadArrayBytes(absl::string_view bytes, const std::string& name,
                                         const ReadOptions& options) {
  return Read(OpenBytes(bytes), name, options);
}

absl::Status CheckOutputPath(const std::string& path) {
  LINALGD_RETURN_IF_ERROR(WithContext(path, FormatOf(path).status()));
  // Opening and closing a pipe as a check would make its reader see the end of the output.
  if (std::error_code ignored; std::filesystem::is_fifo(path, ignored)) return absl::OkStatus();
  return WithContext(OutputName(path), OutputFile::Create(path).status());
}

absl::StatusOr<std::unique_ptr<OutputFile>> StageArrayFile(const std::string& path,
                                                           const HostArray& array) {
  absl::StatusOr<std::unique_ptr<OutputFile>> file = OutputFile::Create(path);
  LINALGD_RETURN_IF_ERROR(WithContext(OutputName(path), file.status()));
  const ByteSink sink = [&](absl::string_view bytes) { return (*file)->Write(bytes); };
  LINALGD_RETURN_IF_ERROR(WithContext(OutputName(path), Write(path, array, sink)));
  return file;
}

absl::Status WriteArrayFile(const std::string& path, const HostArray& array) {
  LINALGD_ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> file, StageArrayFile(path, array));
  return WithContext(path, file->Commit());
}

absl::StatusOr<std::string> WriteArrayBytes(const std::string& name, const HostArray& array) {
  std::string content;
  const ByteSink sink = [&](absl::string_view bytes) {
    content.append(bytes.data(), bytes.size());
    return absl::OkStatus();
  };
  LINALGD_RETURN_IF_ERROR(WithContext(name, Write(name, array, sink)));
  return content;
}

}  // namespace linalgd::io
