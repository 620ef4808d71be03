#include "client/io/byte_stream.h"

#include <fcntl.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cerrno>

#include "core/array/status_macros.h"

namespace linalgd::io {
namespace {

constexpr size_t kChunkBytes = 64 << 10;

class FileStream final : public ByteStream {
 public:
  explicit FileStream(int descriptor) : descriptor_(descriptor) {}
  ~FileStream() override { close(descriptor_); }

 private:
  absl::StatusOr<size_t> Produce(absl::Span<char> space) override {
    while (true) {
      const ssize_t count = read(descriptor_, space.data(), space.size());
      if (count >= 0) return count;
      if (errno != EINTR) return absl::ErrnoToStatus(errno, "cannot read");
    }
  }

  int descriptor_;
};

class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(absl::string_view bytes) : rest_(bytes) {}

 private:
  absl::StatusOr<size_t> Produce(absl::Span<char> space) override {
    const size_t count = rest_.copy(space.data(), space.size());
    rest_.remove_prefix(count);
    return count;
  }

  absl::string_view rest_;
};

class GzipStream final : public ByteStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {
    constexpr int kGzipWrapper = 16;
    // If this fails, so does the first inflate().
    inflateInit2(&state_, kGzipWrapper + MAX_WBITS);
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  absl::StatusOr<size_t> Produce(absl::Span<char> space) override {
    state_.next_out = reinterpret_cast<Bytef*>(space.data());
    state_.avail_out = space.size();
    while (state_.avail_out == space.size()) {
      const absl::string_view packed = source_->Peek();
      LINALGD_RETURN_IF_ERROR(source_->status());
      if (packed.empty()) {
        if (between_members_) break;
        return InvalidArgument("truncated: the gzip data ends early");
      }
      state_.next_in = reinterpret_cast<const Bytef*>(packed.data());
      state_.avail_in = packed.size();
      const int result = inflate(&state_, Z_NO_FLUSH);
      if (result != Z_OK && result != Z_STREAM_END) {
        return InvalidArgument("damaged gzip data: ", state_.msg ? state_.msg : zError(result));
      }
      source_->Skip(packed.size() - state_.avail_in);
      between_members_ = result == Z_STREAM_END;
      if (between_members_) inflateReset(&state_);
    }
    return space.size() - state_.avail_out;
  }

  std::unique_ptr<ByteStream> source_;
  z_stream state_ = {};
  bool between_members_ = false;
};

class Utf16Stream final : public ByteStream {
 public:
  Utf16Stream(std::unique_ptr<ByteStream> source, bool big_endian)
      : source_(std::move(source)), high_byte_(big_endian ? 0 : 1) {}

 private:
  absl::StatusOr<size_t> Produce(absl::Span<char> space) override {
    const absl::string_view wide = source_->Peek(2);
    LINALGD_RETURN_IF_ERROR(source_->status());
    if (wide.size() == 1) return InvalidArgument("truncated: UTF-16 text ends within a character");
    const size_t units = std::min(wide.size() / 2, space.size() / 3);
    size_t count = 0;
    for (size_t i = 0; i < units; ++i) {
      const unsigned unit = static_cast<unsigned char>(wide[2 * i + high_byte_]) << 8 |
                            static_cast<unsigned char>(wide[2 * i + 1 - high_byte_]);
      if (unit < 0x80) {
        space[count++] = unit;
      } else if (unit >= 0xd800 && unit < 0xe000) {
        space[count++] = '?';
      } else {
        if (unit >= 0x800) space[count++] = 0xe0 | unit >> 12;
        space[count++] = (unit >= 0x800 ? 0x80 : 0xc0) | (unit >> 6 & 0x3f);
        space[count++] = 0x80 | (unit & 0x3f);
      }
    }
    source_->Skip(2 * units);
    return count;
  }

  std::unique_ptr<ByteStream> source_;
  size_t high_byte_;
};

}  // namespace

void ByteStream::Refill(size_t count) {
  if (ended_) return;
  buffer_.erase(0, next_);
  next_ = 0;
  while (!ended_ && buffer_.size() < count) {
    const size_t held = buffer_.size();
    buffer_.resize(held + kChunkBytes);
    const absl::StatusOr<size_t> produced = Produce({buffer_.data() + held, kChunkBytes});
    status_ = produced.status();
    buffer_.resize(held + produced.value_or(0));
    ended_ = buffer_.size() == held;
  }
}

absl::StatusOr<std::unique_ptr<ByteStream>> OpenFile(const std::string& path) {
  // Opening /dev/stdin by name fails when it is a socket, as under ssh.
  const int descriptor = path == "-" || path == "/dev/stdin"
                             ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot open");
  return std::make_unique<FileStream>(descriptor);
}

std::unique_ptr<ByteStream> OpenBytes(absl::string_view bytes) {
  return std::make_unique<MemoryStream>(bytes);
}

std::unique_ptr<ByteStream> Gunzip(std::unique_ptr<ByteStream> source) {
  return std::make_unique<GzipStream>(std::move(source));
}

std::unique_ptr<ByteStream> DecodeUtf16(std::unique_ptr<ByteStream> source, bool big_endian) {
  return std::make_unique<Utf16Stream>(std::move(source), big_endian);
}

}  // namespace linalgd::io
