#include "core/cpu/cpu_device.h"

#include <sys/mman.h>

#include <cstring>
#include <memory>
#include <new>

#include "core/array/status_macros.h"
#include "core/cpu/blas.h"
#include "core/cpu/cpu_stream.h"
#include "core/cpu/host_memory.h"

namespace linalgd::core {
namespace {

// The first touch of small pages takes longer than most ops on them. The system may decline.
void PreferHugePages(void* data, size_t size) {
  constexpr size_t kHugePage = 2 << 20;
  if (size >= 2 * kHugePage && std::align(kHugePage, kHugePage, data, size) != nullptr) {
    madvise(data, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
}

class HostAllocator final : public Allocator {
 public:
  absl::StatusOr<std::byte*> Allocate(int64_t size) override {
    void* data = operator new(size, std::align_val_t{kAlignment}, std::nothrow);
    if (data == nullptr) return ResourceExhausted("needs ", size, " bytes, which the host refused");
    PreferHugePages(data, size);
    return static_cast<std::byte*>(data);
  }

  void Deallocate(std::byte* data, int64_t /*size*/) override {
    operator delete(data, std::align_val_t{kAlignment});
  }
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(std::string id) : id_(std::move(id)) {}

  std::string id() const override { return id_; }
  std::string name() const override { return absl::StrCat("CPU (", threads_, " threads)"); }

  // Half, since going over the limit would get the server killed.
  int64_t usable_memory() const override { return HostMemoryLimit() / 2; }

  absl::Status Health() override { return absl::OkStatus(); }

  absl::StatusOr<std::unique_ptr<Stream>> NewStream(const Quotas& quotas) override {
    std::shared_ptr<Allocator> allocator = std::make_shared<HostAllocator>();
    for (const auto& quota : quotas) allocator = WithQuota(std::move(allocator), quota);
    return std::make_unique<CpuStream>(std::move(allocator));
  }

 private:
  const std::string id_;
  const int threads_ = LimitBlasThreads();
};

}  // namespace

absl::Status CpuStream::Upload(absl::Span<const std::byte> source, std::byte* destination) {
  std::memcpy(destination, source.data(), source.size());
  return absl::OkStatus();
}

absl::Status CpuStream::Download(const std::byte* source, absl::Span<std::byte> destination) {
  CountHostUse();
  std::memcpy(destination.data(), source, destination.size());
  return absl::OkStatus();
}

absl::Status CpuStream::Clear(const Memory& memory) {
  std::memset(memory.data(), 0, memory.size());
  return absl::OkStatus();
}

std::unique_ptr<Device> NewCpuDevice(std::string id) {
  return std::make_unique<CpuDevice>(std::move(id));
}

}  // namespace linalgd::core
