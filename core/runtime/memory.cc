#include "core/runtime/memory.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"

namespace linalgd::core {
namespace {

class QuotaAllocator final : public Allocator {
 public:
  QuotaAllocator(std::shared_ptr<Allocator> upstream, std::shared_ptr<Quota> quota)
      : upstream_(std::move(upstream)), quota_(std::move(quota)) {}

  absl::StatusOr<std::byte*> Allocate(int64_t size) override {
    LINALGD_RETURN_IF_ERROR(quota_->Charge(Footprint(size)));
    absl::Cleanup refund = [&] { quota_->Refund(Footprint(size)); };
    absl::StatusOr<std::byte*> data = upstream_->Allocate(size);
    if (data.ok()) std::move(refund).Cancel();
    return data;
  }

  void Deallocate(std::byte* data, int64_t size) override {
    upstream_->Deallocate(data, size);
    quota_->Refund(Footprint(size));
  }

 private:
  const std::shared_ptr<Allocator> upstream_;
  const std::shared_ptr<Quota> quota_;
};

}  // namespace

absl::StatusOr<Memory> Memory::Allocate(std::shared_ptr<Allocator> allocator, int64_t size) {
  Memory memory;
  if (size == 0) return memory;
  LINALGD_ASSIGN_OR_RETURN(std::byte* const data, allocator->Allocate(size));
  memory.block_ = {data, Release{std::move(allocator), size}};
  return memory;
}

absl::Status Quota::Charge(int64_t size) {
  const MutexLock lock(mutex_);
  if (size > limit_ - used_) {
    return ResourceExhausted("needs ", size, " bytes of device memory, but ", name_, " is ", limit_,
                             " bytes, of which ", std::max<int64_t>(limit_ - used_, 0),
                             " are free");
  }
  used_ += size;
  return absl::OkStatus();
}

void Quota::Refund(int64_t size) {
  const MutexLock lock(mutex_);
  used_ -= size;
}

int64_t Quota::used() const {
  const MutexLock lock(mutex_);
  return used_;
}

int64_t Quota::limit() const {
  const MutexLock lock(mutex_);
  return limit_;
}

void Quota::set_limit(int64_t limit) {
  const MutexLock lock(mutex_);
  limit_ = limit;
}

std::shared_ptr<Allocator> WithQuota(std::shared_ptr<Allocator> upstream,
                                     std::shared_ptr<Quota> quota) {
  return std::make_shared<QuotaAllocator>(std::move(upstream), std::move(quota));
}

}  // namespace linalgd::core
