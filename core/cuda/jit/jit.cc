#include "core/cuda/jit/jit.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/cuda/jit/compiler.h"
#include "core/cuda/runtime/cuda_graph.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/runtime/host_work.h"

namespace linalgd::core {
namespace {

// Of code and source. A batched kernel has 10 to 200 KiB.
constexpr int64_t kLoadedBytes = 128 << 20;
constexpr int64_t kStoredBytes = 512 << 20;

// Half of the cores stay free for the clients whose kernels are ready.
int MaxCompiles() { return std::clamp<int>(std::thread::hardware_concurrency() / 2, 1, 8); }

absl::StatusOr<KernelCache::Kernel> Load(const KernelSource& source, const std::string& code) {
  CudaGraph::HoldOffCaptures();
  const absl::Cleanup allow = [] { CudaGraph::AllowCaptures(); };
  // The driver loads code only once the GPU has drained, and until then holds a lock that stops
  // every other stream's launches. Waiting here first stops no one.
  LINALGD_RETURN_IF_CUDA_ERROR(cudaDeviceSynchronize());
  cudaLibrary_t library = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(
      cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  const std::shared_ptr<CUlib_st> owner(library, [](cudaLibrary_t loaded) {
    CudaGraph::HoldOffCaptures();
    cudaDeviceSynchronize();  // Its launches may still be queued.
    cudaLibraryUnload(loaded);
    CudaGraph::AllowCaptures();
  });
  cudaKernel_t kernel = nullptr;
  LINALGD_RETURN_IF_CUDA_ERROR(cudaLibraryGetKernel(&kernel, library, source.name.c_str()));
  LINALGD_RETURN_IF_CUDA_ERROR(cudaFuncSetAttribute(
      kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, source.dynamic_shared_bytes));
  return KernelCache::Kernel(owner, kernel);
}

// Refuses a kernel that the emulated GPU would, since the real one does not.
absl::StatusOr<KernelCache::Kernel> LoadFor(const GpuModel& gpu, const KernelSource& source,
                                            const std::string& code) {
  LINALGD_ASSIGN_OR_RETURN(KernelCache::Kernel kernel, Load(source, code));
  if (!gpu.emulated) return kernel;
  cudaFuncAttributes attributes = {};
  LINALGD_RETURN_IF_CUDA_ERROR(cudaFuncGetAttributes(&attributes, kernel.get()));
  const int bytes = static_cast<int>(attributes.sharedSizeBytes) + source.dynamic_shared_bytes;
  if (bytes <= gpu.shared_bytes) return kernel;
  return absl::InternalError(absl::StrCat(source.name, " needs ", bytes,
                                          " bytes of shared memory, but the emulated GPU has ",
                                          gpu.shared_bytes));
}

CodeFormat FormatFor(const GpuModel& gpu) {
  return gpu.emulated ? CodeFormat::kPtx : CodeFormat::kMachine;
}

}  // namespace

Jit::Jit(const GpuModel& gpu)
    : gpu_(gpu),
      compiles_(CanCompileFor(gpu.architecture)),
      cache_(DiskCache(DiskCache::DefaultDirectory(),
                       CompilerVersion(gpu.architecture, FormatFor(gpu)), kStoredBytes),
             [gpu](const KernelSource& source) {
               return Compile(source, gpu.architecture, FormatFor(gpu));
             },
             std::bind_front(LoadFor, gpu), {.compiles = MaxCompiles(), .bytes = kLoadedBytes}) {}

bool Jit::CanRun(int dynamic_shared_bytes) const {
  return compiles_ && dynamic_shared_bytes + kStaticSharedBytes <= gpu_.shared_bytes;
}

absl::Status Jit::Launch(const KernelSource& source, dim3 grid, int threads, void* argument,
                         cudaStream_t queue) {
  if (!compiles_) {
    return absl::UnimplementedError(
        absl::StrCat("this needs a kernel for compute capability ", gpu_.architecture / 10, ".",
                     gpu_.architecture % 10, ", which the server's NVRTC is too old for"));
  }
  absl::StatusOr<KernelCache::Kernel> found = cache_.Find(source);
  if (*found == nullptr) {
    LINALGD_RETURN_IF_ERROR(CudaGraph::RefuseInCapture("loading a kernel"));
    RunHostWork([&] { found = cache_.Get(source); });
  }
  LINALGD_ASSIGN_OR_RETURN(const KernelCache::Kernel kernel, std::move(found));
  if (CudaGraph::CapturedStream() != nullptr) CudaGraph::Keep(kernel);
  cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                               .val = {.programmaticStreamSerializationAllowed = 1}};
  const cudaLaunchConfig_t config = {
      .gridDim = grid,
      .blockDim = dim3(threads),
      .dynamicSmemBytes = static_cast<size_t>(source.dynamic_shared_bytes),
      .stream = queue,
      .attrs = &early,
      .numAttrs = source.follows && gpu_.architecture >= 90 ? 1U : 0U};
  return CudaStatus(cudaLaunchKernelExC(&config, kernel.get(), &argument), source.name);
}

}  // namespace linalgd::core
