#include "server/objects/store/reader.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "core/linalg/algorithm.h"
#include "server/objects/store/chunks.h"

namespace linalgd::server {
namespace {

absl::Span<const int32_t> AsIntegers(absl::Span<const std::byte> bytes) {
  return {reinterpret_cast<const int32_t*>(bytes.data()), bytes.size() / sizeof(int32_t)};
}

// Takes the permutations of `rows` rows each, in pieces.
class PermutationCheck {
 public:
  explicit PermutationCheck(int64_t rows) : rows_(rows) {}

  absl::Status Next(absl::Span<const int32_t> piece) {
    for (const int32_t row : piece) {
      if (count_++ % rows_ == 0) taken_.assign(rows_, false);
      if (row < 0 || row >= rows_ || taken_[row]) return Damaged("a permutation is none");
      taken_[row] = true;
    }
    return absl::OkStatus();
  }

 private:
  const int64_t rows_;
  int64_t count_ = 0;
  std::vector<bool> taken_;
};

class ObjectReader {
 public:
  ObjectReader(const File& file, const ProgramRestorer& restore, core::Stream& stream)
      : file_(file), restore_(restore), stream_(stream) {}

  absl::Status Add(const StoredObject& stored) {
    LINALGD_ASSIGN_OR_RETURN(Object object,
                             std::visit([&](const auto& one) { return Load(one); }, stored));
    objects_.push_back(std::move(object));
    return absl::OkStatus();
  }
  const Object& at(size_t place) const { return objects_[place]; }

 private:
  absl::Status Read(const StoredArray& array, ChunkStep drain) const {
    const auto fill = [&](int64_t offset, absl::Span<std::byte> chunk) {
      LINALGD_ASSIGN_OR_RETURN(const size_t count, file_.Read(array.offset + offset, chunk));
      return count == chunk.size() ? absl::OkStatus() : Damaged("it is cut short");
    };
    LINALGD_ASSIGN_OR_RETURN(
        const uint32_t checksum,
        PassInChunks(ByteCount(array.type.dtype, array.type.shape), fill, drain));
    if (checksum == array.crc32) return absl::OkStatus();
    return Damaged("the array at byte ", array.offset, " has the wrong checksum");
  }

  absl::StatusOr<Object> Load(const StoredArray& array) {
    LINALGD_ASSIGN_OR_RETURN(core::Buffer buffer, core::Buffer::Uninitialized(stream_, array.type));
    LINALGD_RETURN_IF_ERROR(Read(array, [&](int64_t offset, auto chunk) {
      return stream_.Upload(chunk, buffer.view().data() + offset);
    }));
    return Object{.buffer = std::make_shared<core::Buffer>(std::move(buffer))};
  }

  static absl::Status CheckArrays(const StoredFactorization& stored, const core::Factors& f) {
    for (core::FactorArray array : core::ArraysOf(f)) {
      Shape& shape = array.type.shape;
      if (array.memory == &core::Factors::packed) std::swap(shape[1], shape[2]);
      const auto found = stored.arrays.find(array.name);
      if (found == stored.arrays.end() || found->second.type.dtype != array.type.dtype ||
          found->second.type.shape != shape) {
        return Damaged("a factorization lacks its ", array.name, " of shape ", ToString(shape));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Object> Load(const StoredFactorization& stored) {
    core::Factors f = core::Factors::For(stored.type);
    if (RowOf(f.method).takes_tolerance) f.tolerance = stored.tolerance;
    f.column_major = true;
    LINALGD_RETURN_IF_ERROR(CheckArrays(stored, f));
    LINALGD_RETURN_IF_ERROR(f.Allocate(stream_));
    PermutationCheck permutations(f.rows);
    for (const core::FactorArray& array : core::ArraysOf(f)) {
      const auto upload = [&](int64_t offset, absl::Span<std::byte> chunk) {
        if (array.memory == &core::Factors::permutation) {
          LINALGD_RETURN_IF_ERROR(permutations.Next(AsIntegers(chunk)));
        }
        if (array.memory == &core::Factors::info &&
            std::ranges::min(AsIntegers(chunk)) < core::kInfoNotFinite) {
          return Damaged("an info is below ", core::kInfoNotFinite);
        }
        return stream_.Upload(chunk, (f.*array.memory).data() + offset);
      };
      LINALGD_RETURN_IF_ERROR(Read(stored.arrays.at(array.name), upload));
    }
    Object object;
    LINALGD_ASSIGN_OR_RETURN(object.factorization,
                             core::Factorization::Adopt(stream_, stored.type, std::move(f)));
    return object;
  }

  absl::StatusOr<Object> Load(const StoredProgram& stored) {
    std::string bytes;
    LINALGD_RETURN_IF_ERROR(Read(stored.source, [&](int64_t /*offset*/, auto chunk) {
      bytes.append(reinterpret_cast<const char*>(chunk.data()), chunk.size());
      return absl::OkStatus();
    }));
    v1::CreateProgramOp source;
    if (!source.ParseFromString(bytes)) return Damaged("a program is malformed");
    const size_t whole = source.ByteSizeLong();
    source.DiscardUnknownFields();
    if (source.ByteSizeLong() != whole) {
      return FailedPrecondition("its stored program needs a newer server");
    }
    std::map<uint64_t, Object> held;
    for (const auto& [handle, place] : stored.holds) held[handle] = objects_[place];
    absl::StatusOr<Object> program = restore_(source, held);
    LINALGD_RETURN_IF_ERROR(WithContext("its stored program is refused", program.status()));
    return program;
  }

  const File& file_;
  const ProgramRestorer& restore_;
  core::Stream& stream_;
  std::vector<Object> objects_;
};

}  // namespace

absl::StatusOr<Publication::Members> LoadMembers(const File& file, const Manifest& manifest,
                                                 const ProgramRestorer& restore,
                                                 core::Stream& stream) {
  ObjectReader reader(file, restore, stream);
  for (const StoredObject& object : manifest.objects) LINALGD_RETURN_IF_ERROR(reader.Add(object));
  Publication::Members members;
  for (const auto& [key, place] : manifest.members) members[key] = reader.at(place);
  return members;
}

}  // namespace linalgd::server
