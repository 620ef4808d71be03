#include "core/cuda/jit/kernel_cache.h"

#include <algorithm>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"

namespace linalgd::core {

KernelCache::Kernel KernelCache::Find(const KernelSource& source) {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(source);
  if (found == entries_.end() || !found->second.kernel) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.kernel;
}

absl::StatusOr<KernelCache::Kernel> KernelCache::Get(const KernelSource& source) {
  {
    const MutexLock lock(mutex_);
    for (auto found = entries_.find(source); found != entries_.end();
         found = entries_.find(source)) {
      if (Entry& entry = found->second; entry.kernel) {
        entry.last_use = ++uses_;
        return entry.kernel;
      }
      build_ended_.Wait(mutex_);
    }
    entries_.try_emplace(source);
  }
  Entry built;
  {
    const absl::Cleanup settle = [&] {
      const MutexLock lock(mutex_);
      if (built.kernel) {
        built.last_use = ++uses_;
        bytes_ += built.bytes;
        entries_.find(source)->second = built;
      } else {
        entries_.erase(source);
      }
      build_ended_.NotifyAll();
    };
    LINALGD_ASSIGN_OR_RETURN(built, Build(source));
  }
  Trim();
  return built.kernel;
}

absl::StatusOr<KernelCache::Entry> KernelCache::Build(const KernelSource& source) {
  const auto load = [&](const std::string& code) -> absl::StatusOr<Entry> {
    LINALGD_ASSIGN_OR_RETURN(Kernel kernel, load_(source, code));
    return Entry{std::move(kernel), std::ssize(code) + std::ssize(source.text)};
  };
  if (const std::optional<std::string> stored = disk_.Read(source)) {
    if (absl::StatusOr<Entry> entry = load(*stored); entry.ok()) return entry;
  }
  LINALGD_ASSIGN_OR_RETURN(const std::string code, CompileInTurn(source));
  disk_.Write(source, code);
  return load(code);
}

absl::StatusOr<std::string> KernelCache::CompileInTurn(const KernelSource& source) {
  {
    const MutexLock lock(mutex_);
    while (compiles_ == limits_.compiles) compile_ended_.Wait(mutex_);
    ++compiles_;
  }
  const absl::Cleanup leave = [this] {
    const MutexLock lock(mutex_);
    --compiles_;
    compile_ended_.NotifyOne();
  };
  return compile_(source);
}

void KernelCache::Trim() {
  while (true) {
    // Unloading waits for the GPU, so this is dropped after the lock.
    Kernel evicted;
    const MutexLock lock(mutex_);
    if (bytes_ <= limits_.bytes) return;
    const auto oldest = std::ranges::min_element(entries_, {}, [](const auto& pair) {
      return pair.second.kernel ? pair.second.last_use : UINT64_MAX;
    });
    if (oldest->second.last_use == uses_) return;
    evicted = std::move(oldest->second.kernel);
    bytes_ -= oldest->second.bytes;
    entries_.erase(oldest);
  }
}

}  // namespace linalgd::core
