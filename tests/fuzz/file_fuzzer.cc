// Any bytes, read as a file of one format: a refusal names the file, and an array keeps to the
// limit and survives being written and read again.

#include <zlib.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "client/io/array_file.h"

namespace linalgd::io {
namespace {

constexpr std::string_view kFormat = LINALGD_FUZZED_FORMAT;
constexpr int64_t kMaxBytes = 1 << 16;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "not true: %s\n", what);
  std::abort();
}

// The format is told from the content, so its signature keeps every input on one reader.
std::string Signature() {
  if (kFormat == "npy") return "\x93NUMPY";
  if (kFormat == "matrix_market") return "%%MatrixMarket ";
  return kFormat == "gzip" ? "\x1f\x8b" : "";
}

// Random bytes seldom pass gzip's checksum.
std::string Gzipped(std::string content) {
  constexpr int kSmallWindowAndGzipWrapper = 9 + 16;
  z_stream state{};
  deflateInit2(&state, 1, Z_DEFLATED, kSmallWindowAndGzipWrapper, 1, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&state, content.size()), 0);
  state.next_in = reinterpret_cast<Bytef*>(content.data());
  state.avail_in = content.size();
  state.next_out = reinterpret_cast<Bytef*>(packed.data());
  state.avail_out = packed.size();
  Require(deflate(&state, Z_FINISH) == Z_STREAM_END, "zlib packs the input");
  packed.resize(state.total_out);
  deflateEnd(&state);
  return packed;
}

bool Same(const absl::StatusOr<HostArray>& a, const absl::StatusOr<HostArray>& b) {
  if (!a.ok() || !b.ok()) return a.ok() == b.ok();
  return a->dtype() == b->dtype() && a->shape() == b->shape() && a->bytes() == b->bytes();
}

absl::StatusOr<HostArray> ReadAndCheck(const std::string& content, DecimalMark decimal) {
  absl::StatusOr<HostArray> array =
      ReadArrayBytes(content, "input", {.max_bytes = kMaxBytes, .decimal = decimal});
  if (!array.ok()) {
    Require(absl::StartsWith(array.status().message(), "input: "), "a refusal names the file");
    return array;
  }
  Require(std::ssize(array->bytes()) <= kMaxBytes, "the array keeps to max_bytes");
  const absl::StatusOr<std::string> saved = WriteArrayBytes("copy.npy", *array);
  Require(saved.ok(), "what was read can be written");
  Require(Same(array, ReadArrayBytes(*saved, "copy.npy")), "what was written reads back");
  return array;
}

void Fuzz(const std::string& input) {
  const auto decimal = static_cast<DecimalMark>(kFormat == "table" ? input.size() % 3 : 0);
  ReadAndCheck(Signature() + input, decimal).IgnoreError();
  if (kFormat == "gzip" && !input.starts_with(Signature())) {
    Require(Same(ReadAndCheck(Gzipped(input), decimal), ReadAndCheck(input, decimal)),
            "gzip changes nothing");
  }
}

}  // namespace
}  // namespace linalgd::io

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  linalgd::io::Fuzz({data, data + size});
  return 0;
}
