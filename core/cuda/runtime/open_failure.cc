#include "core/cuda/runtime/open_failure.h"

#include <string>

#include "core/cuda/runtime/cuda_status.h"
#include "core/cuda/runtime/gpu_model.h"

namespace linalgd::core {
namespace {

constexpr int kOldestArchitecture = 75;

std::string CudaRelease(int version) {
  return absl::StrCat("CUDA ", version / 1000, ".", version % 1000 / 10);
}

std::string Capability(const cudaDeviceProp& gpu) {
  return absl::StrCat("compute capability ", gpu.major, ".", gpu.minor);
}

std::string DriverCause(cudaError_t error, int driver_version) {
  if (error == cudaErrorInsufficientDriver && driver_version == 0) {
    return "the NVIDIA driver is missing; install it, or give the container the GPU";
  }
  if (error == cudaErrorInsufficientDriver) {
    return absl::StrCat("the NVIDIA driver is too old: it supports ", CudaRelease(driver_version),
                        ", but CUDA 13 needs driver 580 or later");
  }
  std::string text = cudaGetErrorString(error);
  if (error == cudaErrorSystemDriverMismatch) {
    return text + "; if the driver was upgraded, restart the machine";
  }
  if (error == cudaErrorNoDevice) {
    return text + "; check CUDA_VISIBLE_DEVICES, and this user's access to /dev/nvidia*";
  }
  return text;
}

}  // namespace

absl::Status DriverFailure(cudaError_t error, int driver_version) {
  return FailedPrecondition("no usable GPU: ", DriverCause(error, driver_version));
}

absl::Status KernelsFailure(cudaError_t error, const cudaDeviceProp& gpu) {
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorUnsupportedPtxVersion) {
    cudaGetLastError();
    return FailedPrecondition("this build has no machine code for ", Capability(gpu),
                              ", and no PTX that the driver can use; build it on this machine, or "
                              "with -DLINALGD_ALL_GPUS=ON");
  }
  return CudaStatus(error, "loading the kernels");
}

absl::Status WithMissingFeature(const absl::Status& failure, const cudaDeviceProp& gpu) {
  const std::string name = gpu.name;
  if (GpuModel::Of(gpu).architecture < kOldestArchitecture) {
    return FailedPrecondition(name, " has ", Capability(gpu), ", but CUDA 13 needs 7.5 or later");
  }
  if (gpu.memoryPoolsSupported == 0) {
    return WithContext(name +
                           " has no memory pools, which fractional vGPUs lack; use a whole GPU "
                           "or a MIG instance",
                       failure);
  }
  return failure;
}

}  // namespace linalgd::core
