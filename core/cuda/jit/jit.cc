#include "core/cuda/jit/jit.h"

#include <algorithm>
#include <memory>
#include <thread>

#include "core/cuda/jit/compiler.h"
#include "core/cuda/runtime/cuda_status.h"

namespace linalgd::core {
namespace {

// Above what any kernel with dynamic shared memory declares besides.
constexpr int kStaticSharedBytes = 12 << 10;

// Of code and source. A batched kernel has 10 to 200 KiB.
constexpr int64_t kLoadedBytes = 128 << 20;
constexpr int64_t kStoredBytes = 512 << 20;

// Half of the cores stay free for the clients whose kernels are ready.
int MaxCompiles() { return std::clamp<int>(std::thread::hardware_concurrency() / 2, 1, 8); }

absl::StatusOr<KernelCache::Kernel> Load(const KernelSource& source, const std::string& code) {
  // The driver loads code only once the GPU has drained, and until then holds a lock that stops
  // every other stream's launches. Waiting here first stops no one.
  LINALGD_RETURN_IF_CUDA_ERROR(cudaDeviceSynchronize());
  cudaLibrary_t library = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(
      cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  const std::shared_ptr<CUlib_st> owner(library, [](cudaLibrary_t loaded) {
    cudaDeviceSynchronize();  // Its launches may still be queued.
    cudaLibraryUnload(loaded);
  });
  cudaKernel_t kernel = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaLibraryGetKernel(&kernel, library, source.name.c_str()));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaFuncSetAttribute(
      kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, source.dynamic_shared_bytes));
  return KernelCache::Kernel(owner, kernel);
}

}  // namespace

Jit::Jit(const cudaDeviceProp& gpu)
    : architecture_(10 * gpu.major + gpu.minor),
      compiles_(CanCompileFor(architecture_)),
      shared_bytes_(gpu.sharedMemPerBlockOptin),
      cache_(DiskCache(DiskCache::DefaultDirectory(), CompilerVersion(architecture_), kStoredBytes),
             [this](const KernelSource& source) { return Compile(source, architecture_); }, Load,
             {.compiles = MaxCompiles(), .bytes = kLoadedBytes}) {}

bool Jit::CanRun(int dynamic_shared_bytes) const {
  return compiles_ && dynamic_shared_bytes + kStaticSharedBytes <= shared_bytes_;
}

absl::Status Jit::Launch(const KernelSource& source, dim3 grid, int threads, void* argument,
                         cudaStream_t queue) {
  if (!compiles_) {
    return absl::UnimplementedError(absl::StrCat("this needs a kernel for compute capability ",
                                                 architecture_ / 10, ".", architecture_ % 10,
                                                 ", which the server's NVRTC is too old for"));
  }
  LINALGD_ASSIGN_OR_RETURN(const KernelCache::Kernel kernel, cache_.Get(source));
  return CudaStatus(
      cudaLaunchKernel(kernel.get(), grid, threads, &argument, source.dynamic_shared_bytes, queue),
      source.name);
}

}  // namespace linalgd::core
