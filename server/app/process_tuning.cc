#include "server/app/process_tuning.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

#include <algorithm>

#include "absl/synchronization/mutex.h"

// Takes the place of the C library's. A thread's stack must also hold every library's thread-local
// data, and CUDA's and OpenBLAS's are twice the 100 KiB that the metrics' HTTP server asks for.
extern "C" int pthread_attr_setstacksize(pthread_attr_t* attr, size_t stacksize) noexcept {
  constexpr size_t kSmallestStack = 1 << 20;
  static const auto original = reinterpret_cast<decltype(&pthread_attr_setstacksize)>(
      dlsym(RTLD_NEXT, "pthread_attr_setstacksize"));
  return original(attr, std::max(stacksize, kSmallestStack));
}

namespace linalgd::server {

void TuneProcess() {
  // Debian's Abseil looks for deadlocks, under one global lock, whenever gRPC takes a mutex.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#ifdef __GLIBC__
  // gRPC allocates and frees the memory of each chunk. Handing that back to the system at once
  // makes the next chunk fault its pages in again, which takes longer than copying it.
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
