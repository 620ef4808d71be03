#include "client/io/byte_stream.h"

#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <cerrno>
#include <cstdint>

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

// Converts text to UTF-8 from an encoding whose characters all take two bytes.
class IconvStream final : public ByteStream {
 public:
  IconvStream(std::unique_ptr<ByteStream> source, const char* encoding)
      : source_(std::move(source)), converter_(iconv_open("UTF-8", encoding)) {}
  ~IconvStream() override {
    if (is_open()) iconv_close(converter_);
  }

 private:
  bool is_open() const { return reinterpret_cast<intptr_t>(converter_) != -1; }

  absl::StatusOr<size_t> Produce(absl::Span<char> space) override {
    if (!is_open()) return absl::UnimplementedError("this system's iconv cannot read UTF-16");
    const absl::string_view text = source_->Peek(2);
    LINALGD_RETURN_IF_ERROR(source_->status());
    if (text.size() == 1) return InvalidArgument("truncated: UTF-16 text ends within a character");
    char* in = const_cast<char*>(text.data());
    size_t in_left = text.size();
    char* out = space.data();
    size_t out_left = space.size();
    // A bad character is marked and not dropped, which could join two numbers into one.
    while (iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
           errno == EILSEQ && out_left > 0) {
      *out++ = '?';
      --out_left;
      in += 2;
      in_left -= 2;
    }
    source_->Skip(text.size() - in_left);
    return space.size() - out_left;
  }

  std::unique_ptr<ByteStream> source_;
  iconv_t converter_;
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
  // UCS-2 is UTF-16 without surrogate pairs. Unlike UTF-16, glibc has it built in.
  return std::make_unique<IconvStream>(std::move(source), big_endian ? "UCS-2BE" : "UCS-2LE");
}

}  // namespace linalgd::io
