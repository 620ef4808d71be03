#include "core/cuda/linalg/cholesky/large_cholesky.h"

#include <algorithm>

#include "core/cuda/linalg/cholesky/cholesky_tiles.h"
#include "core/cuda/vendor/vendor.h"

namespace linalgd::core {
namespace {

// Over half the shared memory of a multiprocessor keeps a second block out, but not a small kernel.
int SharedBytes(const cudaDeviceProp& gpu, int64_t rows, const CholeskyPlan& plan) {
  const bool alone = rows <= int64_t{plan.most_rows_alone} * gpu.multiProcessorCount;
  return alone ? static_cast<int>(gpu.sharedMemPerBlockOptin / 2 + 1024) : 0;
}

// Takes the products of the columns from `first` to before `last` from the triangle after them.
template <typename T>
absl::Status UpdateRest(CudaStream& stream, const Factors& factors, int64_t first, int64_t last) {
  constexpr auto kSyrk = [] {
    if constexpr (sizeof(T) == 4) {
      return cublasSsyrk_64;
    } else {
      return cublasDsyrk_64;
    }
  }();
  LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, LeaseBlas(stream));
  const T minus_one = -1;
  const T one = 1;
  const int64_t n = factors.rows;
  for (int64_t i = 0; i < factors.count; ++i) {
    T* const rows = factors.packed.as<T>() + i * n * n + last;
    LINALGD_RETURN_IF_ERROR(
        VendorStatus(kSyrk(blas.get(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, n - last, last - first,
                           &minus_one, rows + first * n, n, &one, rows + last * n, n),
                     "syrk"));
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status Factorize(CudaStream& stream, const View& a, const Factors& factors,
                       const CholeskyPlan& plan) {
  const int n = static_cast<int>(factors.rows);
  const int64_t work_bytes = kernels::cholesky::WorkBytes(factors.count, n);
  Memory held;
  LINALGD_ASSIGN_OR_RETURN(std::byte* const work, stream.Workspace(work_bytes, held));
  cudaStream_t queue = stream.queue();
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(work, 0, work_bytes, queue));
  const kernels::cholesky::Batch<T> batch = {.input = MatricesOf<const T>(a),
                                             .factors = factors.packed.as<T>(),
                                             .info = factors.info.as<int32_t>(),
                                             .count = factors.count,
                                             .order = n,
                                             .work = work,
                                             .limit = stream.owner().wait_limit()};
  for (int first = 0, last = 0; first < n; first = last) {
    last = n - first > std::max(plan.largest_whole, plan.panel) ? first + plan.panel : n;
    const int shared_bytes =
        SharedBytes(stream.gpu().properties, factors.count * (n - first), plan);
    LINALGD_RETURN_IF_CUDA_ERROR(
        kernels::cholesky::LaunchPanel(queue, batch, first, last, shared_bytes));
    if (last < n) LINALGD_RETURN_IF_ERROR(UpdateRest<T>(stream, factors, first, last));
  }
  return absl::OkStatus();
}

}  // namespace

bool PrefersLargeCholesky(const Factors& factors) {
  // The batched kernels give a matrix one block, and so need many matrices to fill the GPU. Then
  // they waste less on the last rows. Only in f64 do our tiles gain from the matrix unit.
  const int64_t largest_batched = factors.count <= 128           ? 96
                                  : factors.dtype == DType::kF64 ? 288
                                                                 : 512;
  return factors.rows > largest_batched;
}

absl::Status LargeCholesky(CudaStream& stream, const View& a, Factors& factors,
                           const CholeskyPlan& plan) {
  if (plan.panel <= 0 || plan.panel % kernels::cholesky::kTileColumns != 0) {
    return InvalidArgument("cholesky: a panel of ", plan.panel, " columns is not whole tiles");
  }
  factors.column_major = true;
  return VisitReal(a.dtype, [&]<typename T>(T) { return Factorize<T>(stream, a, factors, plan); });
}

}  // namespace linalgd::core
