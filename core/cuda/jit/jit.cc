#include "core/cuda/jit/jit.h"

#include <algorithm>
#include <thread>

#include "core/cuda/jit/compiler.h"
#include "core/cuda/runtime/cuda_status.h"

namespace linalgd::core::batched {
namespace {

// Above what any kernel with dynamic shared memory declares besides.
constexpr int kStaticSharedBytes = 12 << 10;

// Half of the cores stay free for the clients whose kernels are ready.
int MaxCompiles() { return std::clamp<int>(std::thread::hardware_concurrency() / 2, 1, 8); }

int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace

Launcher::Launcher(const cudaDeviceProp& gpu)
    : architecture_(10 * gpu.major + gpu.minor),
      compiles_(CanCompileFor(architecture_)),
      shared_bytes_(gpu.sharedMemPerBlockOptin),
      multiprocessors_(gpu.multiProcessorCount),
      cache_(
          DiskCache(DiskCache::DefaultDirectory(), CompilerVersion(architecture_)),
          [this](const KernelSpec& spec) { return Compile(spec, architecture_); },
          [this](const KernelSpec& spec, const std::string& code) { return Load(spec, code); },
          MaxCompiles()) {}

Launcher::~Launcher() {
  for (cudaLibrary_t library : libraries_) cudaLibraryUnload(library);
}

bool Launcher::CanRun(const KernelSpec& spec) const {
  return compiles_ && spec.dynamic_shared_bytes + kStaticSharedBytes <= shared_bytes_;
}

absl::Status Launcher::Launch(const KernelSpec& spec, FactorArgs args, cudaStream_t queue) {
  return LaunchGrid(spec, DivideUp(args.count, spec.matrices_per_block), &args, queue);
}

absl::Status Launcher::Launch(const KernelSpec& spec, SolveArgs args, cudaStream_t queue) {
  // A block reuses its factors from one right-hand side to the next, so those are shared out only
  // as far as it takes to fill the GPU.
  const int64_t blocks = DivideUp(args.count, spec.matrices_per_block);
  const int64_t shares = std::min(DivideUp(args.rhs, spec.rhs_per_block),
                                  DivideUp(64 * multiprocessors_, blocks * spec.warps));
  return LaunchGrid(spec, dim3(blocks, shares), &args, queue);
}

absl::Status Launcher::LaunchGrid(const KernelSpec& spec, dim3 grid, void* args,
                                  cudaStream_t queue) {
  LINALGD_ASSIGN_OR_RETURN(cudaKernel_t kernel, cache_.Get(spec));
  return CudaStatus(cudaLaunchKernel(kernel, grid, spec.warps * kWarpSize, &args,
                                     spec.dynamic_shared_bytes, queue),
                    spec.family->source);
}

absl::StatusOr<cudaKernel_t> Launcher::Load(const KernelSpec& spec, const std::string& code) {
  // The driver loads code only once the GPU has drained, and until then holds a lock that stops
  // every other stream's launches. Waiting here first stops no one.
  LINALGD_RETURN_IF_CUDA_ERROR(cudaDeviceSynchronize());
  cudaLibrary_t library = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(
      cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  {
    const std::lock_guard lock(mutex_);
    libraries_.push_back(library);
  }
  cudaKernel_t kernel = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaLibraryGetKernel(&kernel, library, spec.Name().c_str()));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaFuncSetAttribute(
      kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, spec.dynamic_shared_bytes));
  return kernel;
}

}  // namespace linalgd::core::batched
