// What a stored file says about itself: a head at its start, and a manifest at its end. The arrays
// lie between them. docs/store.md defines the format, which every later release must read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/array/op_rules.h"
#include "core/array/status_macros.h"
#include "server/objects/store/file.h"

namespace linalgd::server {

inline constexpr int64_t kHeadBytes = 4096;
inline constexpr int64_t kMaxManifestBytes = 64 << 20;

struct Head {
  std::string name;
  uint64_t generation = 0;
  int64_t manifest_offset = 0;
  int64_t file_size = 0;
  uint32_t manifest_crc32 = 0;

  bool operator==(const Head&) const = default;
};

// Row-major and little-endian.
struct StoredArray {
  ArrayType type;
  int64_t offset = 0;
  uint32_t crc32 = 0;
};

struct StoredFactorization {
  FactorizationType type;
  double tolerance = 0;
  std::map<std::string, StoredArray> arrays;
};

struct StoredProgram {
  StoredArray source;  // The bytes of a CreateProgramOp.
  // By handle, the places of earlier objects that are no programs.
  std::map<uint64_t, size_t> holds;
};

using StoredObject = std::variant<StoredArray, StoredFactorization, StoredProgram>;

struct Manifest {
  std::vector<StoredObject> objects;
  std::map<std::string, size_t> members;  // By key, a place in `objects`.
};

// The checksum of what `so_far` stands for, followed by `bytes`.
uint32_t Crc32(absl::Span<const std::byte> bytes, uint32_t so_far = 0);

template <typename... Pieces>
absl::Status Damaged(const Pieces&... pieces) {
  return absl::DataLossError(absl::StrCat("its stored file is damaged: ", pieces...));
}

absl::Status WriteHead(File& file, const Head& head);
// FAILED_PRECONDITION for a newer format.
absl::StatusOr<Head> ReadHead(const File& file);

// Writes it at head.manifest_offset, and fills in the head's fields behind that one.
absl::Status WriteManifest(File& file, const Manifest& manifest, Head& head);
// In what this gives, all types are legal, all places exist, and the arrays lie within the file and
// are no larger than it together.
absl::StatusOr<Manifest> ReadManifest(const File& file, const Head& head);

}  // namespace linalgd::server
