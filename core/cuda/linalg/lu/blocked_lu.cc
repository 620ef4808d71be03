// Right-looking LU on two levels. Narrow panels update only the block of columns that they lie in,
// and each finished block updates the rest with one deep product. Rows are contiguous, so a panel's
// exchanges are made across the whole matrix at once.
//
// A large matrix looks ahead: the next block is updated first, and its panels run on a stream of
// their own beside the rest of the product. The exchanges outside a block then wait for its end.

#include "core/cuda/linalg/lu/blocked_lu.h"

#include "core/cuda/linalg/lu/lu_panel.h"
#include "core/cuda/linalg/triangular/triangular.h"
#include "core/cuda/vendor/gemm.h"

namespace linalgd::core {
namespace {

// In f64 on an H200, with and without: 6.8 and 6.7 ms at n = 4,096; 19.2 and 21.3 at 8,192.
constexpr int kSmallestToLookAhead = 6144;

// The columns of the next block, when a matrix of order `left` remains.
int BlockWidth(int left) {
  if (left <= kernels::kMostPanels * kernels::kNarrowestPanel) return left;
  return left <= 8192 ? 256 : 512;
}

template <typename T>
struct Elimination {
  // Factorizes the columns from `block` to `end`.
  absl::Status FactorBlock(int block, int end) const {
    const int n = batch.order;
    for (int top = block, width = 0; top < end; top += width) {
      width = kernels::PanelWidth(n, top, cluster);
      LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchLuPanel(panels, batch, top, cluster));
      LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchRowMoves(
          panels, batch, top, width, end, looks_ahead() ? block : 0, looks_ahead() ? end : n));
      if (top + width < end) {
        LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchPanelUpdate(panels, batch, top, width, end));
      }
    }
    return absl::OkStatus();
  }

  // Applies the steps from `block` to `end` to the rows below, in columns `first` to `last`.
  absl::Status Update(int block, int end, int first, int last) const {
    if (first == last) return absl::OkStatus();
    return Gemm<T>(blas, -1, a.From(end, block), a.From(block, first), 1, a.From(end, first),
                   {batch.count, batch.order - end, last - first}, end - block);
  }

  absl::Status Run() const {
    const int n = batch.order;
    LINALGD_RETURN_IF_ERROR(Follow(panels, queue, event));
    for (int block = 0, end = 0;; block = end) {
      end = block + BlockWidth(n - block);
      const absl::Status factored = FactorBlock(block, end);
      // Also after a failure, since the memory is freed in the order of `queue`.
      LINALGD_RETURN_IF_ERROR(Follow(queue, panels, event));
      LINALGD_RETURN_IF_ERROR(factored);
      if (looks_ahead()) {
        LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchLateRowMoves(queue, batch, block, end));
      }
      if (end == n) return absl::OkStatus();
      const kernels::Triangles<T> lower = {a.From(block, block), end - block, true, true};
      LINALGD_RETURN_IF_ERROR(
          SolveInStrips(queue, blas, lower, a.From(block, end), batch.count, n - end));
      const int next = looks_ahead() ? end + BlockWidth(n - end) : n;
      LINALGD_RETURN_IF_ERROR(Update(block, end, end, next));
      LINALGD_RETURN_IF_ERROR(Follow(panels, queue, event));
      LINALGD_RETURN_IF_ERROR(Update(block, end, next, n));
    }
  }

  bool looks_ahead() const { return panels != queue; }

  kernels::Matrices<T> a;
  kernels::LuBatch<T> batch;
  int cluster;
  cublasHandle_t blas;
  cudaStream_t queue;
  cudaStream_t panels;
  cudaEvent_t event;
};

template <typename T>
absl::Status Factorize(CudaStream& stream, const Factors& factors) {
  LINALGD_ASSIGN_OR_RETURN(
      const Memory moves,
      stream.Allocate(factors.count * kernels::kMostPanels * sizeof(kernels::RowMoves)));
  LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, LeaseBlas(stream));
  cudaStream_t queue = stream.queue();
  const int n = static_cast<int>(factors.rows);
  const auto a = MatricesOf<T>(factors.packed_view());
  const kernels::LuBatch<T> batch = {a.data,
                                     factors.count,
                                     n,
                                     factors.permutation.as<int32_t>(),
                                     moves.as<kernels::RowMoves>(),
                                     stream.owner().wait_limit()};
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(moves.data(), 0, moves.size(), queue));
  LINALGD_RETURN_IF_CUDA_ERROR(
      kernels::LaunchIdentityPermutations(queue, batch.permutations, batch.count, n));
  OwnedStream side;
  OwnedEvent event;
  if (n >= kSmallestToLookAhead) {
    LINALGD_ASSIGN_OR_RETURN(side, NewCudaStream(/*high_priority=*/true));
    LINALGD_ASSIGN_OR_RETURN(event, NewEvent());
  }
  const Elimination<T> elimination = {.a = a,
                                      .batch = batch,
                                      .cluster = stream.gpu().largest_cluster,
                                      .blas = blas.get(),
                                      .queue = queue,
                                      .panels = side ? side.get() : queue,
                                      .event = event.get()};
  return elimination.Run();
}

}  // namespace

bool CanFactorInPanels(const GpuResources& gpu, int64_t order) {
  return kernels::PanelWidth(static_cast<int>(order), 0, gpu.largest_cluster) > 0;
}

absl::Status BlockedLu(CudaStream& stream, const Factors& factors) {
  return VisitReal(factors.dtype, [&]<typename T>(T) { return Factorize<T>(stream, factors); });
}

}  // namespace linalgd::core
