#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <future>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/array/status_macros.h"
#include "server/objects/store/format.h"

namespace linalgd::server {

// A multiple of the size of every number.
inline constexpr int64_t kStoreChunkBytes = 8 << 20;

// Takes an offset within an array, and the bytes that belong there.
using ChunkStep = absl::FunctionRef<absl::Status(int64_t, absl::Span<std::byte>)>;

// Passes `size` bytes through the host, from `fill` to `drain`, and returns their checksum. Each of
// the three takes about as long as a disk does, so other threads drain and check one chunk while
// this one fills the next.
inline absl::StatusOr<uint32_t> PassInChunks(int64_t size, ChunkStep fill, ChunkStep drain) {
  const std::launch policy =
      size > kStoreChunkBytes ? std::launch::async | std::launch::deferred : std::launch::deferred;
  std::vector<std::byte> chunks[2];
  std::future<uint32_t> checksum;
  std::future<absl::Status> drained;
  for (int64_t offset = 0; offset < size; offset += kStoreChunkBytes) {
    std::vector<std::byte>& chunk = chunks[offset / kStoreChunkBytes % 2];
    chunk.resize(std::min(kStoreChunkBytes, size - offset));
    const absl::Span<std::byte> bytes = absl::MakeSpan(chunk);
    LINALGD_RETURN_IF_ERROR(fill(offset, bytes));
    if (offset > 0) LINALGD_RETURN_IF_ERROR(drained.get());
    checksum = std::async(policy, Crc32, bytes, offset > 0 ? checksum.get() : 0);
    drained = std::async(policy, drain, offset, bytes);
  }
  if (size == 0) return 0;
  LINALGD_RETURN_IF_ERROR(drained.get());
  return checksum.get();
}

}  // namespace linalgd::server
