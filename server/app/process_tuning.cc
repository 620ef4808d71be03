#include "server/app/process_tuning.h"

#include <malloc.h>

#include "absl/synchronization/mutex.h"

namespace linalgd::server {

void TuneProcess() {
  // Debian's Abseil looks for deadlocks, under one global lock, whenever gRPC takes a mutex.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#ifdef __GLIBC__
  // gRPC allocates and frees the memory of each chunk. Handing that back to the system at once
  // makes the next chunk fault its pages in again, which takes longer than copying it. So each of
  // glibc's arenas may keep 16 MiB that is free, and ReleaseFreeMemory gets that of the first only.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
}

void ReleaseFreeMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace linalgd::server
