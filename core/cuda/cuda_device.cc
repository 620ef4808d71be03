#include "core/cuda/cuda_device.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/cuda/jit/jit.h"
#include "core/cuda/linalg/cuda_linalg.h"
#include "core/cuda/linalg/lu/lu_panel.h"
#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/ops/replay/kernels.h"
#include "core/cuda/ops/replay/replay.h"
#include "core/cuda/ops/staging.h"
#include "core/cuda/runtime/cuda_graph.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/cuda/runtime/gpu_model.h"
#include "core/cuda/runtime/open_failure.h"
#include "core/cuda/runtime/registry.h"
#include "core/cuda/vendor/handle_pool.h"
#include "core/cuda/warm_up.h"

namespace linalgd::core {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;

// A pair of handles costs about 160 MB, and a small GPU affords fewer.
int HandleCount(const cudaDeviceProp& gpu) {
  return static_cast<int>(std::clamp<int64_t>(gpu.totalGlobalMem / (4 * kGiB), 2, 8));
}

// What is left for kernels that are loaded later, and for the pool's rounding.
int64_t Reserve(int64_t free) { return std::min(free / 8, kGiB); }

// The vendor's libraries read these, and would then compute in a lower precision or emulate it.
void DropPrecisionOverrides() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    const bool of_vendor =
        name.starts_with("NVIDIA_") || name.starts_with("CUBLAS") || name.starts_with("CUSOLVER");
    for (const char* const word : {"TF32", "EMULAT", "FIXEDPOINT", "MATH_MODE"}) {
      if (of_vendor && name.find(word) != name.npos) names.emplace_back(name);
    }
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

// The current GPU's own model, unless a test asks for an older one.
absl::StatusOr<GpuModel> ChooseModel(const cudaDeviceProp& gpu) {
  const char* const emulated = std::getenv(kEmulatedGpuVariable);
  if (emulated == nullptr || *emulated == '\0') return GpuModel::Of(gpu);
  int built_architecture = 0;
  LINALGD_RETURN_IF_CUDA_ERROR(kernels::BuiltArchitecture(&built_architecture));
  return Emulate(emulated, GpuModel::Of(gpu), built_architecture);
}

// Puts the families of primitives together.
class GpuStream final : public CudaStream {
 public:
  GpuStream(const GpuResources& gpu, Staging& staging, std::shared_ptr<Queue> queue,
            std::shared_ptr<Allocator> allocator)
      : CudaStream(gpu, std::move(queue), std::move(allocator)), staging_(staging) {}

  absl::Status Upload(absl::Span<const std::byte> source, std::byte* destination) override {
    if (source.size() > kernels::kMostStoredBytes) {
      CountHostUse();
      LINALGD_RETURN_IF_ERROR(CudaGraph::RefuseInCapture("a large upload"));
    } else if (CudaGraph::CapturedStream() != nullptr && !source.empty()) {
      return CudaStatus(kernels::LaunchStore(queue(), source.data(), source.size(), destination),
                        "upload");
    }
    return staging_.Upload(owner(), source, destination);
  }
  absl::Status Download(const std::byte* source, absl::Span<std::byte> destination) override {
    CountHostUse();
    LINALGD_RETURN_IF_ERROR(CudaGraph::RefuseInCapture("a download"));
    return staging_.Download(owner(), source, destination);
  }
  absl::Status Clear(const Memory& memory) override {
    const std::byte zero{0};
    return elementwise_.Fill({memory.data(), DType::kU8, Layout::Contiguous({memory.size()})},
                             &zero);
  }

  ElementwisePrimitives& elementwise() override { return elementwise_; }
  ReducePrimitives& reductions() override { return reductions_; }
  MatmulPrimitives& products() override { return products_; }
  IndexPrimitives& indexing() override { return indexing_; }
  SortPrimitives& sorting() override { return sorting_; }
  RandomPrimitives& random() override { return random_; }
  LinalgPrimitives& linalg() override { return linalg_; }
  ReplayPrimitives& replays() override { return replays_; }

 private:
  Staging& staging_;
  CudaElementwise elementwise_{*this};
  CudaReductions reductions_{*this};
  CudaProducts products_{*this};
  CudaIndexing indexing_{*this};
  CudaSorting sorting_{*this};
  CudaRandom random_{*this};
  CudaLinalg linalg_{*this};
  CudaReplays replays_{*this};
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : ordinal_(ordinal) {}
  ~CudaDevice() override {
    cudaSetDevice(ordinal_);
    cudaDeviceSynchronize();
  }

  absl::Status Open(bool warm_up) {
    LINALGD_RETURN_IF_CUDA_ERROR(cudaSetDevice(ordinal_));
    LINALGD_RETURN_IF_CUDA_ERROR(cudaGetDeviceProperties(&gpu_.properties, ordinal_));
    if (const cudaError_t error = kernels::LoadKernels(); error != cudaSuccess) {
      return KernelsFailure(error, gpu_.properties);
    }
    LINALGD_ASSIGN_OR_RETURN(const GpuModel model, ChooseModel(gpu_.properties));
    gpu_.properties.sharedMemPerBlockOptin = model.shared_bytes;
    name_ = gpu_.properties.name;
    if (model.emulated) absl::StrAppend(&name_, " as ", std::getenv(kEmulatedGpuVariable));
    gpu_.largest_cluster = kernels::LargestPanelCluster();
    LINALGD_ASSIGN_OR_RETURN(probe_, NewCudaStream(false));
    LINALGD_ASSIGN_OR_RETURN(wait_flags_, WaitFlags::Create());
    LINALGD_ASSIGN_OR_RETURN(staging_, Staging::Create());
    LINALGD_ASSIGN_OR_RETURN(vendor_.blas, BlasPool::Create(HandleCount(gpu_.properties)));
    LINALGD_ASSIGN_OR_RETURN(vendor_.solvers, SolverPool::Create(HandleCount(gpu_.properties)));
    gpu_.vendor = &vendor_;
    gpu_.jit = &jit_.emplace(model);

    size_t free = 0;
    size_t total = 0;
    LINALGD_RETURN_IF_CUDA_ERROR(cudaMemGetInfo(&free, &total));
    usable_memory_ = static_cast<int64_t>(free) - Reserve(static_cast<int64_t>(free));
    LINALGD_ASSIGN_OR_RETURN(pool_, NewMemoryPool(ordinal_, usable_memory_));
    if (!warm_up) return absl::OkStatus();

    LINALGD_ASSIGN_OR_RETURN(const std::unique_ptr<Stream> stream, NewStream({}));
    return WarmUp(*stream);
  }

  std::string id() const override { return absl::StrCat("cuda:", ordinal_); }
  std::string name() const override { return name_; }
  int64_t usable_memory() const override { return usable_memory_; }

  // A fault in any stream makes every call fail from then on, also this one about an idle stream.
  absl::Status Health() override {
    cudaSetDevice(ordinal_);
    const cudaError_t state = cudaStreamQuery(probe_.get());
    return IsSticky(state) ? CudaStatus(state, id()) : absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Stream>> NewStream(const Quotas& quotas) override {
    LINALGD_RETURN_IF_CUDA_ERROR(cudaSetDevice(ordinal_));
    LINALGD_ASSIGN_OR_RETURN(OwnedStream stream, NewCudaStream(true));
    auto queue = std::make_shared<Queue>(ordinal_, pool_.get(), std::move(stream), wait_flags_);
    std::shared_ptr<Allocator> allocator = queue;
    for (const std::shared_ptr<Quota>& quota : quotas) {
      allocator = WithQuota(std::move(allocator), quota);
    }
    return std::make_unique<GpuStream>(gpu_, *staging_, std::move(queue), std::move(allocator));
  }

 private:
  const int ordinal_;
  std::string name_;
  std::unique_ptr<Staging> staging_;
  WaitFlags wait_flags_;
  VendorHandles vendor_;
  std::optional<Jit> jit_;
  GpuResources gpu_;
  OwnedStream probe_;
  OwnedPool pool_;
  int64_t usable_memory_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int ordinal, bool warm_up) {
  // Streams share 8 hardware queues by default, and wait for each other within one. The driver
  // reads this at the process's first CUDA call.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", /*overwrite=*/0);
  DropPrecisionOverrides();
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    cudaGetLastError();
    int driver_version = 0;
    cudaDriverGetVersion(&driver_version);
    return DriverFailure(error, driver_version);
  }
  if (ordinal < 0 || ordinal >= count) {
    return NotFound("there is no cuda:", ordinal, "; the number of GPUs is ", count);
  }
  auto device = std::make_unique<CudaDevice>(ordinal);
  absl::Status status = device->Open(warm_up);
  if (status.ok()) return device;
  if (cudaDeviceProp gpu = {}; cudaGetDeviceProperties(&gpu, ordinal) == cudaSuccess) {
    status = WithMissingFeature(status, gpu);
  }
  return WithContext(device->id(), status);
}

}  // namespace linalgd::core
