// Device memory: who hands it out, who owns it, and how much of it may be held.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/sync/mutex.h"

namespace linalgd::core {

// Hands out memory in the order of one stream: a block may be used by work queued after Allocate,
// and by work queued before Deallocate. Thread-safe.
class Allocator {
 public:
  static constexpr int64_t kAlignment = 256;
  // What a block takes, and is charged.
  static constexpr int64_t Footprint(int64_t size) { return size + (-size & (kAlignment - 1)); }

  virtual ~Allocator() = default;

  // `size` is above 0. The block holds whatever its last user left. RESOURCE_EXHAUSTED without
  // room.
  virtual absl::StatusOr<std::byte*> Allocate(int64_t size) = 0;
  virtual void Deallocate(std::byte* data, int64_t size) = 0;
};

// Owns one block, and keeps its allocator alive, so it may outlive its stream.
class Memory {
 public:
  Memory() = default;

  // A `size` of 0 gives the empty block.
  static absl::StatusOr<Memory> Allocate(std::shared_ptr<Allocator> allocator, int64_t size);

  std::byte* data() const { return block_.get(); }
  int64_t size() const { return block_ ? block_.get_deleter().size : 0; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  struct Release {
    void operator()(std::byte* data) const { allocator->Deallocate(data, size); }

    std::shared_ptr<Allocator> allocator;
    int64_t size;
  };

  std::unique_ptr<std::byte, Release> block_;
};

// A limit on the bytes that its users hold together. Thread-safe.
class Quota {
 public:
  // `name` completes "... is 1024 bytes" in refusals.
  Quota(std::string name, int64_t limit) : name_(std::move(name)), limit_(limit) {}

  absl::Status Charge(int64_t size);
  void Refund(int64_t size);

  int64_t used() const;
  int64_t limit() const;
  // What is held stays held, also above a lower limit.
  void set_limit(int64_t limit);

 private:
  const std::string name_;
  mutable Mutex mutex_;
  int64_t limit_ ABSL_GUARDED_BY(mutex_);
  int64_t used_ ABSL_GUARDED_BY(mutex_) = 0;
};

// An allocator that charges `quota` for the footprint of every block of `upstream`.
std::shared_ptr<Allocator> WithQuota(std::shared_ptr<Allocator> upstream,
                                     std::shared_ptr<Quota> quota);

}  // namespace linalgd::core
