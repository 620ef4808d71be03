// The CUDA runtime's errors as absl::Status.
#pragma once

#include <cuda_runtime_api.h>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "core/array/status_macros.h"

namespace linalgd::core {

// Whether `error` ends the context: every later call fails, in every stream of the process.
constexpr bool IsSticky(cudaError_t error) {
  switch (error) {
    case cudaErrorAssert:
    case cudaErrorContained:
    case cudaErrorContextIsDestroyed:
    case cudaErrorCudartUnloading:
    case cudaErrorDevicesUnavailable:
    case cudaErrorECCUncorrectable:
    case cudaErrorExternalDevice:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorMisalignedAddress:
    case cudaErrorMpsClientTerminated:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorTensorMemoryLeak:
    case cudaErrorUnknown:
      return true;
    default:
      return false;
  }
}

// UNAVAILABLE for a lost device, RESOURCE_EXHAUSTED for a lack of memory, else INTERNAL. `action`
// names what was tried. Clears the thread's last error, so that no later launch is blamed for it.
inline absl::Status CudaStatus(cudaError_t error, absl::string_view action) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();
  const std::string text = absl::StrCat(action, ": ", cudaGetErrorString(error));
  if (IsSticky(error)) return absl::UnavailableError(absl::StrCat("the device is lost: ", text));
  if (error == cudaErrorMemoryAllocation) return absl::ResourceExhaustedError(text);
  return absl::InternalError(text);
}

}  // namespace linalgd::core

// Returns early if a call that gives a cudaError_t fails, naming the function that was called.
#define LINALGD_RETURN_IF_CUDA_ERROR(call)                                                \
  do {                                                                                    \
    if (const cudaError_t linalgd_error = (call); linalgd_error != cudaSuccess) {         \
      const absl::string_view linalgd_call = #call;                                       \
      return ::linalgd::core::CudaStatus(linalgd_error,                                   \
                                         linalgd_call.substr(0, linalgd_call.find('('))); \
    }                                                                                     \
  } while (false)
