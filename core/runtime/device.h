// The seam between the operations, which are written once, and the back ends that compute them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/runtime/memory.h"

namespace linalgd::core {

// One interface for each family of operations, declared beside that family.
//
// The operations above a primitive have checked dtypes, shapes and limits, have dealt with empty
// arrays, and have made sure that an output overlaps no input unless said otherwise. The same call
// gives the same bits.
class ElementwisePrimitives;
class ReducePrimitives;
class MatmulPrimitives;
class IndexPrimitives;
class SortPrimitives;
class RandomPrimitives;
class LinalgPrimitives;
class ReplayPrimitives;

// An ordered queue of work on one device. Calls return once the work is queued. A lost device is
// UNAVAILABLE.
//
// Not thread-safe, except for Upload and Download: a session uses its stream from one thread at a
// time.
class Stream {
 public:
  // What the work so far has asked for. The difference over a step says whether it can be recorded.
  struct Usage {
    // The footprints of its allocations, also of those that it gave back. May wrap.
    uint64_t bytes = 0;
    // Waits, and whatever else the back end cannot do without the host.
    int64_t host_uses = 0;
  };

  explicit Stream(std::shared_ptr<Allocator> allocator) : allocator_(std::move(allocator)) {}
  virtual ~Stream() = default;

  // Memory that is not cleared, charged to the stream's quotas. Workspaces come from here too.
  absl::StatusOr<Memory> Allocate(int64_t size);
  const std::shared_ptr<Allocator>& allocator() const { return allocator_; }
  // Until this is called with null, Allocate takes from `arena`.
  void set_arena(std::shared_ptr<Allocator> arena) { arena_ = std::move(arena); }
  // A block whose contents nobody needs. Allocate frees it before it fails for lack of memory.
  Memory& spare() { return spare_; }

  Usage usage() const { return {bytes_, host_uses_}; }
  void CountHostUse() const { ++host_uses_; }

  // Waits for all queued work.
  virtual absl::Status Synchronize() = 0;

  // Copies any number of bytes, in the stream's order. `source` may be reused when Upload returns;
  // Download waits for its data. Several threads may call these two at once.
  virtual absl::Status Upload(absl::Span<const std::byte> source, std::byte* destination) = 0;
  virtual absl::Status Download(const std::byte* source, absl::Span<std::byte> destination) = 0;

  // Sets every byte of `memory`, which is not empty, to zero.
  virtual absl::Status Clear(const Memory& memory) = 0;

  // The back end's primitives, which queue their work on this stream.
  virtual ElementwisePrimitives& elementwise() = 0;
  virtual ReducePrimitives& reductions() = 0;
  virtual MatmulPrimitives& products() = 0;
  virtual IndexPrimitives& indexing() = 0;
  virtual SortPrimitives& sorting() = 0;
  virtual RandomPrimitives& random() = 0;
  virtual LinalgPrimitives& linalg() = 0;
  virtual ReplayPrimitives& replays() = 0;

 protected:
  bool has_arena() const { return arena_ != nullptr; }
  void CountBytes(int64_t size) { bytes_ += Allocator::Footprint(size); }

 private:
  const std::shared_ptr<Allocator> allocator_;
  std::shared_ptr<Allocator> arena_;
  Memory spare_;
  uint64_t bytes_ = 0;
  mutable std::atomic<int64_t> host_uses_ = 0;
};

// A GPU, or the host's cores. Thread-safe. Its streams and their memory must not outlive it.
class Device {
 public:
  using Quotas = std::vector<std::shared_ptr<Quota>>;

  virtual ~Device() = default;

  // "cpu" or "cuda:0".
  virtual std::string id() const = 0;
  // Such as "NVIDIA H200".
  virtual std::string name() const = 0;
  // The memory that streams can share when no limit is set.
  virtual int64_t usable_memory() const = 0;
  // UNAVAILABLE from the moment that the device is lost.
  virtual absl::Status Health() = 0;

  // A stream that runs beside the others, and whose memory is charged to each of `quotas`.
  virtual absl::StatusOr<std::unique_ptr<Stream>> NewStream(const Quotas& quotas) = 0;
};

}  // namespace linalgd::core
