#include "core/cuda/linalg/vendor_factor.h"

#include <algorithm>
#include <vector>

#include "core/cuda/linalg/factor_checks.h"
#include "core/cuda/linalg/lu/plain_lu.h"
#include "core/cuda/vendor/vendor.h"

namespace linalgd::core {
namespace {

// The batched routines put a batch on a grid axis that ends at 65,535.
constexpr int64_t kMostPerCall = 1 << 15;

// A batched routine gives each matrix one block, so it beats a call for each only on many of them.
bool WantsBatchedRoutine(const Factors& f) {
  if (f.method == Method::kQr) return f.count > 1 + f.rows * f.columns / 1024;
  if (f.method == Method::kLu) return f.rows <= 512 && f.count > 1 + f.rows / 32;
  return f.count > 1 + f.rows / 256;
}

template <typename T>
absl::Status FactorTogether(CudaStream& stream, const Factors& f, int32_t* pivots) {
  const int m = static_cast<int>(f.rows);
  const int n = static_cast<int>(f.columns);
  if (f.method == Method::kLu) {
    return CudaStatus(kernels::LaunchPlainLu(stream.queue(), f.packed.as<T>(), f.count, n, pivots),
                      "lu");
  }
  const int64_t most = std::min(f.count, kMostPerCall);
  LINALGD_ASSIGN_OR_RETURN(const Memory pointers, stream.Allocate(2 * most * sizeof(T*)));
  T** const matrices = pointers.as<T*>();
  T** const taus = matrices + most;
  for (int64_t first = 0; first < f.count; first += most) {
    const int count = static_cast<int>(std::min(most, f.count - first));
    const auto list = [&](const Memory& memory, int64_t stride, T** out) {
      return kernels::MatrixBatch<T>::ListPointers(stream.queue(), memory.as<T>() + first * stride,
                                                   stride, count, out);
    };
    LINALGD_RETURN_IF_CUDA_ERROR(list(f.packed, f.rows * f.columns, matrices));
    int32_t* const info = f.info.as<int32_t>() + first;
    if (f.method == Method::kCholesky) {
      LINALGD_ASSIGN_OR_RETURN(const SolverPool::Lease solver, stream.LeaseSolver());
      LINALGD_RETURN_IF_ERROR(
          VendorStatus(Vendor<T>::kPotrfBatched(solver.get(), CUBLAS_FILL_MODE_LOWER, n, matrices,
                                                n, info, count),
                       "potrfBatched"));
      continue;
    }
    LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, stream.LeaseBlas());
    LINALGD_RETURN_IF_CUDA_ERROR(list(f.tau, f.steps(), taus));
    int bad_argument = 0;
    LINALGD_RETURN_IF_ERROR(VendorStatus(
        Vendor<T>::kGeqrfBatched(blas.get(), m, n, matrices, m, taus, &bad_argument, count),
        "geqrfBatched"));
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status FactorInTurn(CudaStream& stream, const Factors& f, int32_t* pivots) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;
  const int m = static_cast<int>(f.rows);
  const int n = static_cast<int>(f.columns);
  LINALGD_ASSIGN_OR_RETURN(const SolverPool::Lease lease, stream.LeaseSolver());
  cusolverDnHandle_t solver = lease.get();

  T* a = f.packed.as<T>();
  size_t device_bytes = 0;
  size_t host_bytes = 0;
  cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;
  if (f.method == Method::kLu) {
    int elements = 0;
    status = Vendor<T>::kGetrfWorkspace(solver, n, n, a, n, &elements);
    device_bytes = elements * sizeof(T);
  } else if (f.method == Method::kCholesky) {
    status = cusolverDnXpotrf_bufferSize(solver, nullptr, kLower, n, kType, a, n, kType,
                                         &device_bytes, &host_bytes);
  } else {
    status = cusolverDnXgeqrf_bufferSize(solver, nullptr, m, n, kType, a, m, kType, f.tau.data(),
                                         kType, &device_bytes, &host_bytes);
  }
  LINALGD_RETURN_IF_ERROR(VendorStatus(status, "cuSOLVER's workspace query"));
  LINALGD_ASSIGN_OR_RETURN(const Memory work, stream.Allocate(device_bytes));
  std::vector<std::byte> host_work(host_bytes);

  for (int64_t i = 0; i < f.count; ++i, a += f.rows * f.columns) {
    int32_t* const info = f.info.as<int32_t>() + i;
    if (f.method == Method::kLu) {
      status = Vendor<T>::kGetrf(solver, n, n, a, n, work.as<T>(), pivots + i * n, info);
    } else if (f.method == Method::kCholesky) {
      status = cusolverDnXpotrf(solver, nullptr, kLower, n, kType, a, n, kType, work.data(),
                                device_bytes, host_work.data(), host_bytes, info);
    } else {
      status =
          cusolverDnXgeqrf(solver, nullptr, m, n, kType, a, m, kType, f.tau.as<T>() + i * f.steps(),
                           kType, work.data(), device_bytes, host_work.data(), host_bytes, info);
    }
    LINALGD_RETURN_IF_ERROR(VendorStatus(status, absl::StrCat("cuSOLVER's ", Name(f.method))));
  }
  // A routine that wants host memory may still be using it.
  return host_work.empty() ? absl::OkStatus() : stream.Synchronize();
}

}  // namespace

absl::Status VendorFactor(CudaStream& stream, const Factors& factors) {
  LINALGD_ASSIGN_OR_RETURN(const Memory exchanges, stream.Allocate(factors.permutation.size()));
  auto* const pivots = exchanges.as<int32_t>();
  LINALGD_RETURN_IF_ERROR(VisitReal(factors.dtype, [&]<typename T>(T) {
    return WantsBatchedRoutine(factors) ? FactorTogether<T>(stream, factors, pivots)
                                        : FactorInTurn<T>(stream, factors, pivots);
  }));
  if (factors.method != Method::kLu) return absl::OkStatus();
  return CudaStatus(kernels::LaunchPermutationFromPivots(stream.queue(), pivots, factors.count,
                                                         static_cast<int>(factors.rows),
                                                         factors.permutation.as<int32_t>()),
                    "lu");
}

}  // namespace linalgd::core
