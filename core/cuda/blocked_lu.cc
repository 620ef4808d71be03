// Right-looking LU on two levels. Narrow panels update only the block of columns that they lie in,
// and each finished block updates the rest with one deep product. Rows are contiguous, so a panel's
// exchanges are made across the whole matrix at once.

#include "core/cuda/blocked_lu.h"

#include <algorithm>

#include "core/cuda/gemm.h"
#include "core/cuda/kernels/lu_panel.h"
#include "core/cuda/triangular.h"

namespace linalgd::core {
namespace {

// The columns of the next block, when a matrix of order `left` remains.
int BlockWidth(int left) {
  if (left <= Tune("FLAT", 1024)) return left;
  return left <= Tune("DEEP", 6144) ? Tune("NB", 256) : 512;
}

template <typename T>
absl::Status Factorize(CudaStream& stream, const Factors& factors) {
  LINALGD_ASSIGN_OR_RETURN(const Memory moves,
                           stream.Allocate(factors.count * kernels::kMostPanels * sizeof(kernels::RowMoves)));
  LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, stream.LeaseBlas());
  cudaStream_t queue = stream.queue();
  const int n = static_cast<int>(factors.rows);
  const int cluster = stream.gpu().largest_cluster;
  const auto a = MatricesOf<T>(factors.packed_view());
  const kernels::LuBatch<T> batch = {a.data, factors.count, n, factors.permutation.as<int32_t>(),
                                     moves.as<kernels::RowMoves>()};
  LINALGD_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(moves.data(), 0, moves.size(), queue));
  LINALGD_RETURN_IF_CUDA_ERROR(
      kernels::LaunchIdentityPermutations(queue, batch.permutations, batch.count, n));

  // Applies the steps from `first` to `next` to the columns from `next` to `end`.
  const auto update = [&](int first, int next, int end) {
    return Gemm<T>(blas.get(), -1, a.From(next, first), a.From(first, next), 1, a.From(next, next),
                   {batch.count, n - next, end - next}, next - first);
  };
  const bool ahead = n >= Tune("LA", 1 << 30);
  OwnedStream side;
  OwnedEvent event;
  if (ahead) {
    LINALGD_ASSIGN_OR_RETURN(side, NewCudaStream(Tune("URG", 1)));
    LINALGD_ASSIGN_OR_RETURN(event, NewEvent());
  }
  cudaStream_t panels = ahead ? side.get() : queue;
  const auto follow = [&](cudaStream_t later, cudaStream_t earlier) {
    if (!ahead) return;
    cudaEventRecord(event.get(), earlier);
    cudaStreamWaitEvent(later, event.get());
  };
  follow(panels, queue);
  for (int top = 0; top < n;) {
    const int block = top;
    const int end = block + BlockWidth(n - block);
    while (top < end) {
      const int width = kernels::PanelWidth(n, top, cluster);
      LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchLuPanel(panels, batch, top, cluster));
      LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchRowMoves(panels, batch, top, width, end, ahead ? block : 0, ahead ? end : n));
      if (top + width < end && !Tune("OWN", 1)) LINALGD_RETURN_IF_ERROR(update(top, top + width, end));//TUNE
      if (Tune("OWN", 1))//TUNE
      if (top + width < end) {
        LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchPanelUpdate(panels, batch, top, width, end));
      }
      top += width;
    }
    follow(queue, panels);
    if (ahead) LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchLateRowMoves(queue, batch, block, end));
    if (end == n) break;
    const kernels::Triangles<T> lower = {a.From(block, block), end - block, true, true};
    LINALGD_RETURN_IF_ERROR(
        SolveInStrips(queue, blas.get(), lower, a.From(block, end), batch.count, n - end));
    const int next = ahead ? end + BlockWidth(n - end) : n;
    LINALGD_RETURN_IF_ERROR(update(block, end, next));
    follow(panels, queue);
    if (next < n) LINALGD_RETURN_IF_ERROR(Gemm<T>(blas.get(), -1, a.From(end, block), a.From(block, next), 1, a.From(end, next), {batch.count, n - end, n - next}, end - block));
  }
  return absl::OkStatus();
}

}  // namespace

bool CanFactorInPanels(const GpuResources& gpu, int64_t order) {
  if (!Tune("PANELS", 1)) return false;//TUNE
  return kernels::PanelWidth(static_cast<int>(order), 0, gpu.largest_cluster) > 0;
}

absl::Status BlockedLu(CudaStream& stream, const Factors& factors) {
  return VisitReal(factors.dtype, [&]<typename T>(T) { return Factorize<T>(stream, factors); });
}

}  // namespace linalgd::core
