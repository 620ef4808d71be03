#include "server/objects/store/writer.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/linalg/algorithm.h"
#include "core/linalg/reflectors.h"
#include "server/objects/program.h"
#include "server/objects/store/chunks.h"
#include "server/objects/transfer_staging.h"

namespace linalgd::server {
namespace {

// So that a file can be mapped into memory.
constexpr int64_t kArrayAlignment = 64;

// The objects of a publication, each of them once, and a program after those that it holds.
class ObjectList {
 public:
  size_t Add(const Object& object) {
    const void* const key = object.owner().get();
    if (const auto found = places_.find(key); found != places_.end()) return found->second;
    Item item{object};
    if (object.program) {
      for (const auto& [handle, held] : object.program->held) item.holds[handle] = Add(held);
    }
    items.push_back(std::move(item));
    return places_[key] = items.size() - 1;
  }

  struct Item {
    Object object;
    std::map<uint64_t, size_t> holds;
  };
  std::vector<Item> items;

 private:
  std::map<const void*, size_t> places_;
};

int64_t ArrayBytes(const Object& object) {
  if (object.buffer) return ByteCount(object.buffer->type().dtype, object.buffer->type().shape);
  int64_t bytes = 0;
  if (object.factorization) {
    for (const core::FactorArray& array : core::ArraysOf(object.factorization->factors())) {
      bytes += ByteCount(array.type.dtype, array.type.shape);
    }
  }
  return bytes;
}

// Clears what the bytes from `begin` to `end` of an array have in `chunk`, which starts at
// `offset`.
void Clear(absl::Span<std::byte> chunk, int64_t offset, int64_t begin, int64_t end) {
  const auto place = [&](int64_t at) {
    return std::clamp<int64_t>(at - offset, 0, std::ssize(chunk));
  };
  std::fill(chunk.begin() + place(begin), chunk.begin() + place(end), std::byte{0});
}

// A back end need not write the triangle that a method does not use, or the factors of a matrix
// that failed. That memory may hold another tenant's numbers, which these two keep out of the file.
void ClearUnusedTriangle(const core::Factors& f, int64_t offset, absl::Span<std::byte> chunk) {
  const std::span<const Part> parts = RowOf(f.method).parts;
  if (parts.size() > 1) return;
  const int64_t element = f.dtype.size();
  const int64_t height = f.rows * element;
  for (int64_t column = offset / height; column * height < offset + std::ssize(chunk); ++column) {
    const int64_t top = column * height;
    const int64_t diagonal = top + column % f.columns * element;
    if (parts[0] == Part::kL) {
      Clear(chunk, offset, top, diagonal);
    } else {
      Clear(chunk, offset, diagonal + element, top + height);
    }
  }
}

absl::Status ClearFailedMatrices(core::Stream& stream, const core::Factors& f, int64_t matrix_bytes,
                                 int64_t offset, absl::Span<std::byte> chunk) {
  const int64_t first = offset / matrix_bytes;
  std::vector<int32_t> info((offset + std::ssize(chunk) - 1) / matrix_bytes - first + 1);
  LINALGD_RETURN_IF_ERROR(
      stream.Download(f.info.data() + first * sizeof(int32_t),
                      {reinterpret_cast<std::byte*>(info.data()), info.size() * sizeof(int32_t)}));
  const bool keeps_singular = core::AlgorithmOf(f.method).FactorizesSingular();
  for (int64_t i = 0; i < std::ssize(info); ++i) {
    if (info[i] == 0 || (info[i] > 0 && keeps_singular)) continue;
    Clear(chunk, offset, (first + i) * matrix_bytes, (first + i + 1) * matrix_bytes);
  }
  return absl::OkStatus();
}

// Appends arrays to a file.
class ArrayWriter {
 public:
  ArrayWriter(File& file, core::Stream& stream) : file_(file), stream_(stream) {}

  int64_t end() const { return end_; }

  absl::StatusOr<StoredObject> Write(const ObjectList::Item& item) {
    switch (item.object.kind()) {
      case Object::Kind::kBuffer:
        return FromDevice(item.object.buffer->view(), [](auto...) { return absl::OkStatus(); });
      case Object::Kind::kFactorization:
        return Write(*item.object.factorization);
      case Object::Kind::kProgram: {
        LINALGD_ASSIGN_OR_RETURN(const StoredArray source, Write(item.object.program->source()));
        return StoredProgram{source, item.holds};
      }
    }
    std::abort();
  }

 private:
  absl::StatusOr<StoredArray> Append(const ArrayType& type, ChunkStep fill) {
    const int64_t start = (end_ + kArrayAlignment - 1) / kArrayAlignment * kArrayAlignment;
    const int64_t size = ByteCount(type.dtype, type.shape);
    end_ = start + size;
    LINALGD_ASSIGN_OR_RETURN(const uint32_t checksum,
                             PassInChunks(size, fill, [&](int64_t offset, auto chunk) {
                               return file_.Write(start + offset, chunk);
                             }));
    return StoredArray{type, start, checksum};
  }

  absl::StatusOr<StoredArray> FromDevice(const core::View& view, ChunkStep amend) {
    std::optional<TransferStaging> staging;
    if (!view.layout.IsContiguous()) {
      LINALGD_ASSIGN_OR_RETURN(staging, TransferStaging::For(stream_, view.type()));
    }
    return Append(view.type(), [&](int64_t offset, absl::Span<std::byte> chunk) {
      LINALGD_RETURN_IF_ERROR(staging ? staging->Read(view, offset, chunk)
                                      : stream_.Download(view.data() + offset, chunk));
      return amend(offset, chunk);
    });
  }

  absl::StatusOr<StoredArray> Write(v1::CreateProgramOp source) {
    // They had no effect here, and must have none on a server that knows them.
    source.DiscardUnknownFields();
    std::string bytes = source.SerializeAsString();
    return Append({DType::kU8, {std::ssize(bytes)}}, [&](int64_t offset, auto chunk) {
      std::ranges::copy(BytesOf(bytes).subspan(offset, chunk.size()), chunk.begin());
      return absl::OkStatus();
    });
  }

  absl::StatusOr<StoredFactorization> Write(const core::Factorization& factorization) {
    std::optional<core::Factors> rebuilt;
    if (core::LacksReflectors(factorization.factors())) {
      LINALGD_ASSIGN_OR_RETURN(rebuilt, core::RebuildReflectors(stream_, factorization));
    }
    const core::Factors& f = rebuilt ? *rebuilt : factorization.factors();
    StoredFactorization stored{factorization.type(), f.tolerance};
    for (const core::FactorArray& array : core::ArraysOf(f)) {
      const bool is_packed = array.memory == &core::Factors::packed;
      core::View view{(f.*array.memory).data(), array.type.dtype,
                      Layout::Contiguous(array.type.shape)};
      if (is_packed) view.layout = f.packed_view().layout.Transposed();
      const auto amend = [&](int64_t offset, absl::Span<std::byte> chunk) {
        if (view.dtype.is_integer()) return absl::OkStatus();
        if (is_packed) ClearUnusedTriangle(f, offset, chunk);
        return ClearFailedMatrices(stream_, f, ByteCount(view.dtype, view.shape()) / f.count,
                                   offset, chunk);
      };
      LINALGD_ASSIGN_OR_RETURN(stored.arrays[array.name], FromDevice(view, amend));
    }
    return stored;
  }

  File& file_;
  core::Stream& stream_;
  int64_t end_ = kHeadBytes;
};

}  // namespace

absl::StatusOr<Head> StoreMembers(TenantStore& store, const std::string& name,
                                  const Publication::Members& members, core::Stream& stream) {
  ObjectList list;
  Manifest manifest;
  for (const auto& [key, object] : members) manifest.members[key] = list.Add(object);
  int64_t least_size = kHeadBytes;
  for (const ObjectList::Item& item : list.items) least_size += ArrayBytes(item.object);

  return store.Put(name, least_size, [&](File& file, Head& head) -> absl::Status {
    ArrayWriter writer(file, stream);
    for (const ObjectList::Item& item : list.items) {
      LINALGD_ASSIGN_OR_RETURN(manifest.objects.emplace_back(), writer.Write(item));
    }
    head.manifest_offset = writer.end();
    return WriteManifest(file, manifest, head);
  });
}

}  // namespace linalgd::server
