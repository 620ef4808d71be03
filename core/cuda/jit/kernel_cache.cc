#include "core/cuda/jit/kernel_cache.h"

#include <optional>

#include "core/array/status_macros.h"

namespace linalgd::core::batched {

absl::StatusOr<cudaKernel_t> KernelCache::Get(const KernelSpec& spec) {
  std::unique_lock lock(mutex_);
  if (const auto found = kernels_.find(spec); found != kernels_.end()) {
    const auto kernel = found->second;
    lock.unlock();
    return kernel.get();
  }
  std::promise<absl::StatusOr<cudaKernel_t>> promise;
  kernels_.emplace(spec, promise.get_future());
  lock.unlock();

  absl::StatusOr<cudaKernel_t> kernel = Build(spec);
  if (!kernel.ok()) {
    const std::lock_guard relock(mutex_);
    kernels_.erase(spec);
  }
  promise.set_value(kernel);
  return kernel;
}

absl::StatusOr<cudaKernel_t> KernelCache::Build(const KernelSpec& spec) {
  if (const std::optional<std::string> stored = disk_.Read(spec.Name())) {
    if (absl::StatusOr<cudaKernel_t> kernel = load_(spec, *stored); kernel.ok()) return kernel;
  }
  LINALGD_ASSIGN_OR_RETURN(const std::string code, CompileInTurn(spec));
  disk_.Write(spec.Name(), code);
  return load_(spec, code);
}

absl::StatusOr<std::string> KernelCache::CompileInTurn(const KernelSpec& spec) {
  std::unique_lock lock(mutex_);
  compiler_freed_.wait(lock, [&] { return free_compilers_ > 0; });
  --free_compilers_;
  lock.unlock();
  absl::StatusOr<std::string> code = compile_(spec);
  lock.lock();
  ++free_compilers_;
  compiler_freed_.notify_one();
  return code;
}

}  // namespace linalgd::core::batched
