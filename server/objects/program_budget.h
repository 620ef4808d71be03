#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <unordered_set>
#include <utility>

#include "absl/status/status.h"
#include "core/sync/mutex.h"

namespace linalgd::server {

// What one tenant's programs may cost the host: memory, and compiles of fused kernels. Thread-safe.
class ProgramBudget {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr int64_t kMaxHostBytes = int64_t{1} << 30;
  // A compile takes a core for some tenths of a second. A tenant may cause this many at once, and
  // earns another every kTimePerCompile.
  static constexpr int kMaxCompiles = 1024;
  static constexpr std::chrono::seconds kTimePerCompile{1};
  // How many of the tenant's latest kernels count as compiled.
  static constexpr size_t kKnownKernels = 4096;

  absl::Status Charge(int64_t host_bytes);
  void Refund(int64_t host_bytes);

  // Whether the tenant may have these kernels, given as hashes. If so, it pays for the new ones.
  bool TakeCompiles(const std::unordered_set<size_t>& kernels, Clock::time_point now);

 private:
  Mutex mutex_;
  int64_t host_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // When the compiles so far will have been earned.
  Clock::time_point paid_until_ ABSL_GUARDED_BY(mutex_);
  std::unordered_set<size_t> known_ ABSL_GUARDED_BY(mutex_);
  std::deque<size_t> known_in_order_ ABSL_GUARDED_BY(mutex_);
};

// Holds some of a budget's host memory for as long as it lives.
class HostMemoryCharge {
 public:
  explicit HostMemoryCharge(std::shared_ptr<ProgramBudget> budget) : budget_(std::move(budget)) {}
  HostMemoryCharge(HostMemoryCharge&&) noexcept = default;
  ~HostMemoryCharge();

  absl::Status Add(int64_t bytes);

 private:
  std::shared_ptr<ProgramBudget> budget_;
  int64_t bytes_ = 0;
};

}  // namespace linalgd::server
