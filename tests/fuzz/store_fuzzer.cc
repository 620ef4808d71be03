// Any bytes as a stored file, with its checksums made right: it is refused, or what it holds can be
// used. An input is the text of the head or of the manifest, a zero byte, and the arrays.

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>
#include <string>
#include <variant>

#include "absl/strings/str_format.h"
#include "core/cpu/cpu_device.h"
#include "core/ops/host_copy.h"
#include "server/objects/store/reader.h"
#include "server/ops/program_ops.h"

namespace linalgd::server {
namespace {

File NewFile(std::string content) {
  static Disk disk;
  static const std::string path = absl::StrCat("/proc/self/fd/", memfd_create("stored", 0));
  File file = File::Open(disk, path, O_RDWR | O_TRUNC).value();
  if (!file.Write(0, BytesOf(content)).ok()) std::abort();
  return file;
}

void FuzzHead(std::string text) {
  text.resize(kHeadBytes - 9, ' ');
  text += absl::StrFormat("%08x\n", Crc32(BytesOf(text)));
  const File file = NewFile(text + "{}");
  if (const absl::StatusOr<Head> head = ReadHead(file); head.ok()) {
    ReadManifest(file, *head).IgnoreError();
  }
}

void CorrectChecksums(Manifest& manifest, std::string& content) {
  const auto correct = [&](StoredArray& array) {
    array.crc32 = Crc32(
        BytesOf(content).subspan(array.offset, ByteCount(array.type.dtype, array.type.shape)));
  };
  for (StoredObject& object : manifest.objects) {
    if (auto* const array = std::get_if<StoredArray>(&object)) correct(*array);
    if (auto* const program = std::get_if<StoredProgram>(&object)) correct(program->source);
    if (auto* const f = std::get_if<StoredFactorization>(&object)) {
      for (auto& [name, array] : f->arrays) correct(array);
    }
  }
}

void Use(core::Stream& stream, const core::Factorization& f) {
  for (const Part part : RowOf(f.type().method).parts) f.Extract(stream, part, true).IgnoreError();
  f.Logdet(stream, true).IgnoreError();
  f.Rcond(stream).IgnoreError();
  for (const bool transpose : {false, true}) {
    const absl::StatusOr<core::Buffer> b = core::Buffer::Zeros(
        stream, {f.type().input.dtype, {transpose ? f.type().columns() : f.type().rows()}});
    if (b.ok())
      f.Solve(stream, b->view(), {.transpose = transpose, .allow_failed = true}).IgnoreError();
  }
}

void FuzzManifest(std::string text, const std::string& arrays) {
  std::string content = std::string(kHeadBytes, ' ') + arrays;
  content.resize(3 * kHeadBytes);
  const Head head = {.manifest_offset = std::ssize(content),
                     .file_size = std::ssize(content) + std::ssize(text),
                     .manifest_crc32 = Crc32(BytesOf(text))};
  const File file = NewFile(content + text);
  absl::StatusOr<Manifest> manifest = ReadManifest(file, head);
  if (!manifest.ok()) return;
  CorrectChecksums(*manifest, content);

  static const auto device = core::NewCpuDevice();
  const auto quota = std::make_shared<core::Quota>("the quota", 1 << 20);
  const auto stream = device->NewStream({quota}).value();
  Catalog catalog;
  const auto restore = [&](const auto& source, const auto& held) {
    return RestoreProgram(source, held, catalog);
  };
  if (const auto members = LoadMembers(file, *manifest, restore, *stream); members.ok()) {
    for (const auto& [key, object] : *members) {
      if (object.factorization) Use(*stream, *object.factorization);
      if (object.buffer && !core::ToHost(*stream, object.buffer->view()).ok()) std::abort();
    }
  }
  if (quota->used() != 0) std::abort();
}

}  // namespace
}  // namespace linalgd::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(data, data + size);
  const std::string text = input.substr(0, input.find('\0'));
  if (text.starts_with("linalgd")) {
    linalgd::server::FuzzHead(text);
  } else {
    linalgd::server::FuzzManifest(text, input.substr(std::min(size, text.size() + 1)));
  }
  return 0;
}
