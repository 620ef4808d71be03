// Finds a kernel in memory, else on disk, else compiles it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/status/statusor.h"
#include "core/cuda/jit/disk_cache.h"
#include "core/cuda/jit/kernel_source.h"
#include "core/sync/mutex.h"

namespace linalgd::core {

// Thread-safe. Callers that want the same kernel share one compile, which runs on the first one's
// thread. A caller whose kernel is in memory or on disk waits for no compile.
class KernelCache {
 public:
  // Stays loaded while it is held, also once it is evicted.
  using Kernel = std::shared_ptr<CUkern_st>;
  using Compiler = std::function<absl::StatusOr<std::string>(const KernelSource&)>;
  using Loader = std::function<absl::StatusOr<Kernel>(const KernelSource&, const std::string&)>;

  struct Limits {
    int compiles;   // That run at once.
    int64_t bytes;  // Of code and source in memory. Above it, the least recently used go.
  };

  KernelCache(DiskCache disk, Compiler compile, Loader load, Limits limits)
      : disk_(std::move(disk)),
        compile_(std::move(compile)),
        load_(std::move(load)),
        limits_(limits) {}

  // Null unless it is in memory.
  Kernel Find(const KernelSource& source);
  // A failure is not remembered: the next call tries again.
  absl::StatusOr<Kernel> Get(const KernelSource& source);

 private:
  struct Entry {
    Kernel kernel;  // Null while a caller builds it.
    int64_t bytes = 0;
    uint64_t last_use = 0;
  };

  absl::StatusOr<Entry> Build(const KernelSource& source);
  absl::StatusOr<std::string> CompileInTurn(const KernelSource& source);
  // Evicts until the rest is within the limit, but never the kernel that was used last.
  void Trim() ABSL_LOCKS_EXCLUDED(mutex_);

  const DiskCache disk_;
  const Compiler compile_;
  const Loader load_;
  const Limits limits_;

  Mutex mutex_;
  ConditionVariable build_ended_;
  ConditionVariable compile_ended_;
  int compiles_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t uses_ ABSL_GUARDED_BY(mutex_) = 0;
  // Abseil's maps do not survive a failed allocation.
  std::unordered_map<KernelSource, Entry, absl::Hash<KernelSource>> entries_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace linalgd::core
