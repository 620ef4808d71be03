#include "core/cpu/blas.h"

#include <algorithm>

#include "core/sync/mutex.h"

namespace linalgd::core {
namespace {

constexpr int kMaxBlasThreads = 16;
constexpr double kLongCallFlops = 2e8;

// These guard no data, only the turn at OpenBLAS's threads.
Mutex long_calls;
Mutex short_calls;

}  // namespace

int LimitBlasThreads() {
  const int threads = std::min(openblas_get_num_threads(), kMaxBlasThreads);
  openblas_set_num_threads(threads);
  return threads;
}

void InBlasTurn(double flops, absl::FunctionRef<void()> work) {
  const MutexLock lock(flops > kLongCallFlops ? long_calls : short_calls);
  work();
}

}  // namespace linalgd::core
