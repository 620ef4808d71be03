#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>

#include "absl/status/statusor.h"
#include "core/linalg/factorization.h"
#include "core/runtime/buffer.h"
#include "linalgd/v1/types.pb.h"
#include "server/objects/object.h"

namespace linalgd::server {

// Gives handles their meaning within a program, where they name its own values.
class HandleScope {
 public:
  virtual ~HandleScope() = default;

  // All elements of the array `handle`, contiguous.
  virtual absl::StatusOr<core::MutableView> Array(const char* name, uint64_t handle,
                                                  bool written) = 0;
  // Where the checked elements `view` of that array really lie.
  virtual core::MutableView Locate(uint64_t /*handle*/, core::MutableView view) { return view; }
  virtual absl::StatusOr<const core::Factorization*> Factorization(uint64_t handle) = 0;
  virtual void Insert(uint64_t handle, Object object) = 0;
};

// A session's objects by handle, and the one place where a client's numbers become views of memory.
// `name` is always that of the op's field, for error messages.
//
// Not thread-safe.
class HandleTable {
 public:
  // For all sessions of a tenant: a handle takes host memory even if its array is empty.
  static constexpr int64_t kMaxHandles = 1 << 20;

  // `held` counts the handles of all tables of the tenant, and must outlive this one.
  explicit HandleTable(std::atomic<int64_t>& held) : held_(held) {}
  ~HandleTable() { held_ -= std::ssize(entries_); }

  // Until this is called with null, `scope` answers for Readable, Writable, Factorization and
  // Insert, and the session's objects are left alone.
  void set_scope(HandleScope* scope) { scope_ = scope; }

  // Refuses unless Insert can take these handles, in this order.
  absl::Status CheckNew(absl::Span<const uint64_t> handles) const;
  // Adds `object` under a checked `handle`, or for 0 under one of its own, and describes it.
  // A `shared` object is read-only, and other sessions may hold it too.
  void Insert(uint64_t handle, Object object, bool shared, v1::Object& description);

  bool IsShared(uint64_t handle) const;
  void Erase(uint64_t handle);

  absl::StatusOr<core::View> Readable(const char* name, const v1::View& view) const;
  absl::StatusOr<core::MutableView> Writable(const char* name, const v1::View& view) const;
  absl::StatusOr<const core::Factorization*> Factorization(uint64_t handle) const;
  absl::StatusOr<std::shared_ptr<const Program>> FindProgram(uint64_t handle) const;
  // The object of a `handle` that the table holds.
  const Object& At(uint64_t handle) const { return entries_.at(handle).object; }
  // Refuses if `handle` stands or stood for `object`, and its upload was cut short.
  absl::Status CheckComplete(const char* name, uint64_t handle, const Object& object) const;
  // The object of a `handle` that the table holds, which from now on counts as shared.
  Object Share(uint64_t handle);

  // An upload to `layout` was cut short. The buffer is unreadable until all of that is written.
  void MarkIncomplete(uint64_t handle, const Layout& layout);
  void MarkWritten(uint64_t handle, const Layout& layout);

 private:
  struct Entry {
    Object object;
    bool shared = false;
    std::optional<Layout> incomplete;  // What an upload left unwritten.
  };

  // Refuses an entry of another kind.
  absl::StatusOr<const Entry*> Find(const char* name, uint64_t handle, Object::Kind kind) const;
  absl::StatusOr<core::MutableView> Whole(const char* name, uint64_t handle, bool written) const;

  static constexpr uint64_t kServerBit = uint64_t{1} << 63;

  std::atomic<int64_t>& held_;
  // Not one of Abseil's, which is corrupt once it has failed to grow.
  std::unordered_map<uint64_t, Entry> entries_;
  // The arrays that were freed while incomplete, and that a program may still hold.
  std::unordered_map<uint64_t, std::weak_ptr<const core::Buffer>> freed_incomplete_;
  size_t prune_at_ = 1;  // The size at which those that are gone leave that map.
  HandleScope* scope_ = nullptr;
  uint64_t last_picked_by_client_ = 0;
  uint64_t last_picked_by_server_ = kServerBit;
};

}  // namespace linalgd::server
