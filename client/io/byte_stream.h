// Bytes that are read once, front to back, so that a pipe serves as well as a file.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace linalgd::io {

// A failure looks like the end of the bytes, so whoever owns the stream checks status() last.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // The next bytes: `count` or more, unless the stream ends first. Valid until the next Peek.
  absl::string_view Peek(size_t count = 1) {
    if (buffer_.size() - next_ < count) Refill(count);
    return {buffer_.data() + next_, buffer_.size() - next_};
  }
  // Consumes bytes that Peek has returned.
  void Skip(size_t count) { next_ += count; }

  const absl::Status& status() const { return status_; }

 private:
  // Writes some bytes to the front of `space` and returns their number, which is 0 only at the end.
  virtual absl::StatusOr<size_t> Produce(absl::Span<char> space) = 0;

  void Refill(size_t count);

  std::string buffer_;
  size_t next_ = 0;
  bool ended_ = false;
  absl::Status status_;
};

// "-" is standard input.
absl::StatusOr<std::unique_ptr<ByteStream>> OpenFile(const std::string& path);
// `bytes` must outlive the stream.
std::unique_ptr<ByteStream> OpenBytes(absl::string_view bytes);

std::unique_ptr<ByteStream> Gunzip(std::unique_ptr<ByteStream> source);
// Gives UTF-8. A character outside the basic plane, which no number holds, becomes "??".
std::unique_ptr<ByteStream> DecodeUtf16(std::unique_ptr<ByteStream> source, bool big_endian);

}  // namespace linalgd::io
