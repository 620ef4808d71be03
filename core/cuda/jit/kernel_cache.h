// Finds a kernel in memory, else on disk, else compiles it.
#pragma once

#include <cuda_runtime_api.h>

#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "core/cuda/batched/kernel_spec.h"
#include "core/cuda/jit/disk_cache.h"

namespace linalgd::core::batched {

// Thread-safe. Callers that want the same kernel share one compile, which runs on the first one's
// thread. A caller whose kernel is in memory or on disk waits for no compile.
class KernelCache {
 public:
  using Compiler = std::function<absl::StatusOr<std::string>(const KernelSpec&)>;
  using Loader = std::function<absl::StatusOr<cudaKernel_t>(const KernelSpec&, const std::string&)>;

  // At most `max_compiles` calls of `compile` run at once.
  KernelCache(DiskCache disk, Compiler compile, Loader load, int max_compiles)
      : disk_(std::move(disk)),
        compile_(std::move(compile)),
        load_(std::move(load)),
        free_compilers_(max_compiles) {}

  // A failure is not remembered: the next call tries again.
  absl::StatusOr<cudaKernel_t> Get(const KernelSpec& spec);

 private:
  absl::StatusOr<cudaKernel_t> Build(const KernelSpec& spec);
  absl::StatusOr<std::string> CompileInTurn(const KernelSpec& spec);

  const DiskCache disk_;
  const Compiler compile_;
  const Loader load_;

  std::mutex mutex_;
  std::condition_variable compiler_freed_;
  int free_compilers_;
  std::map<KernelSpec, std::shared_future<absl::StatusOr<cudaKernel_t>>> kernels_;
};

}  // namespace linalgd::core::batched
