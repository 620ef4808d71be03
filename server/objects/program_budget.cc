#include "server/objects/program_budget.h"

#include <algorithm>

#include "core/array/status_macros.h"

namespace linalgd::server {

absl::Status ProgramBudget::Charge(int64_t host_bytes) {
  const MutexLock lock(mutex_);
  if (host_bytes > kMaxHostBytes - host_bytes_) {
    return ResourceExhausted("the program needs ", host_bytes,
                             " bytes of the host's memory, but the tenant's programs hold ",
                             host_bytes_, ", and the limit is ", kMaxHostBytes, "; free some");
  }
  host_bytes_ += host_bytes;
  return absl::OkStatus();
}

void ProgramBudget::Refund(int64_t host_bytes) {
  const MutexLock lock(mutex_);
  host_bytes_ -= host_bytes;
}

bool ProgramBudget::TakeCompiles(const std::unordered_set<size_t>& kernels, Clock::time_point now) {
  const MutexLock lock(mutex_);
  int compiles = 0;
  for (const size_t kernel : kernels) compiles += known_.contains(kernel) ? 0 : 1;
  if (compiles == 0) return true;
  const Clock::time_point paid_until = std::max(paid_until_, now) + compiles * kTimePerCompile;
  if (paid_until - now > kMaxCompiles * kTimePerCompile) return false;
  paid_until_ = paid_until;
  for (const size_t kernel : kernels) {
    if (known_.contains(kernel)) continue;
    // In this order, a lack of memory leaves nothing known for ever.
    known_in_order_.push_back(kernel);
    known_.insert(kernel);
  }
  for (; known_in_order_.size() > kKnownKernels; known_in_order_.pop_front()) {
    known_.erase(known_in_order_.front());
  }
  return true;
}

HostMemoryCharge::~HostMemoryCharge() {
  if (budget_) budget_->Refund(bytes_);
}

absl::Status HostMemoryCharge::Add(int64_t bytes) {
  LINALGD_RETURN_IF_ERROR(budget_->Charge(bytes));
  bytes_ += bytes;
  return absl::OkStatus();
}

}  // namespace linalgd::server
