// Right-looking QR on two levels. Panels of 32 columns update only the block of columns that they
// lie in, with our own kernels. Each finished block then updates the rest by two products of
// cuBLAS, with the triangular system of block_reflector.cc between them.
//
// A large matrix looks ahead: the next block is updated first, and its panels run on a stream of
// their own beside the rest of the second product. Not beside the first: its sums are so long that
// each small kernel would wait long for a free multiprocessor.

#include "core/cuda/linalg/qr/blocked_qr.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/linalg/factor_in_place.h"
#include "core/cuda/linalg/qr/panel.h"
#include "core/cuda/linalg/qr/reflect.h"
#include "core/cuda/linalg/qr/tall_qr.h"
#include "core/cuda/linalg/triangular/triangular.h"
#include "core/cuda/vendor/gemm.h"

namespace linalgd::core {
namespace {

using kernels::CeilDiv;
using kernels::Matrices;
using kernels::PanelFactorization;
using kernels::PanelTree;
using kernels::PanelUpdate;
using kernels::QrLaunch;
using kernels::QrPanel;

constexpr int64_t kPanelWidth = kernels::kQrPanelWidth;

// The reflectors from `first` to `end`. Their panels update the columns up to `reach`.
struct Block {
  int64_t first;
  int64_t end;
  int64_t reach;
};

std::vector<Block> PlanBlocks(const Factors& f, const QrTuning& tuning) {
  // A block's products take as much memory as that many rows.
  const int64_t widest = std::max<int64_t>(f.rows / 4 / kPanelWidth, 1) * kPanelWidth;
  std::vector<Block> blocks;
  for (int64_t first = 0; first < f.steps(); first = blocks.back().end) {
    const int64_t left = f.columns - first;
    const int64_t width =
        std::min(tuning.block * (left > tuning.most_for_narrow_blocks ? 2 : 1), widest);
    const bool is_last =
        2 * left <= 3 * width || f.count * (f.rows - first) * left <= tuning.most_for_one_level;
    const int64_t end = is_last ? f.steps() : std::min(first + width, f.steps());
    blocks.push_back({first, end, is_last ? f.columns : end});
  }
  return blocks;
}

QrLaunch LaunchOn(const CudaStream& stream, const QrTuning& tuning) {
  return {.queue = stream.queue(),
          .limit = stream.owner().wait_limit(),
          .early = stream.gpu().largest_cluster > 0,
          .update_blocks = tuning.update_blocks * stream.gpu().properties.multiProcessorCount};
}

// The reflectors from `first` to `end`.
template <typename T>
QrPanel<T> PanelOf(const Factors& f, int64_t first, int64_t end) {
  return {.data = f.packed.as<T>() + first * f.rows + first,
          .batch = f.rows * f.columns,
          .pitch = f.rows,
          .count = f.count,
          .rows = f.rows - first,
          .width = static_cast<int>(std::min(end, f.steps()) - first),
          .tau = f.tau.as<T>() + first,
          .tau_batch = f.steps()};
}

template <typename T>
Matrices<T> Flipped(Matrices<T> matrices) {
  std::swap(matrices.row, matrices.column);
  return matrices;
}

template <typename T>
class BlockedQr {
 public:
  BlockedQr(CudaStream& stream, const Factors& factors, const QrTuning& tuning)
      : stream_(stream),
        f_(factors),
        tuning_(tuning),
        a_(MatricesOf<T>(factors.packed_view())),
        blocks_(PlanBlocks(factors, tuning)),
        main_(LaunchOn(stream, tuning)),
        panels_(main_) {
    if (stream.gpu().largest_cluster > 0) {
      panels_.cluster = std::min(tuning.cluster, PanelFactorization<T>::LargestCluster());
    }
    if (factors.count <= tuning.most_for_small_blocks) panels_.cluster_warps = 4;
  }

  absl::Status Run() {
    LINALGD_ASSIGN_OR_RETURN(work_, stream_.Allocate(WorkElements() * sizeof(T)));
    if (blocks_[0].reach == f_.columns) return FactorBlock(blocks_[0]);
    LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, LeaseBlas(stream_));
    if (f_.steps() >= tuning_.fewest_to_look_ahead) {
      LINALGD_ASSIGN_OR_RETURN(side_, NewCudaStream(/*high_priority=*/true));
      LINALGD_ASSIGN_OR_RETURN(event_, NewEvent());
      panels_.queue = side_.get();
    }
    LINALGD_RETURN_IF_ERROR(Follow(panels_.queue, main_.queue, event_.get()));
    for (size_t i = 0; i < blocks_.size(); ++i) {
      const absl::Status factored = FactorBlock(blocks_[i]);
      // Also after a failure, since the memory is freed in the order of the main queue.
      LINALGD_RETURN_IF_ERROR(Follow(main_.queue, panels_.queue, event_.get()));
      LINALGD_RETURN_IF_ERROR(factored);
      if (blocks_[i].reach == f_.columns) break;
      const bool looks_ahead = side_ && i + 1 < blocks_.size();
      LINALGD_RETURN_IF_ERROR(
          UpdateRest(blas.get(), blocks_[i], looks_ahead ? blocks_[i + 1].reach : f_.columns));
    }
    return absl::OkStatus();
  }

 private:
  bool NeedsTree(const QrPanel<T>& panel) const {
    return panel.rows > panels_.cluster * PanelFactorization<T>::kBlockRows;
  }

  // What a panel's tree, and then its update, need.
  int64_t WorkElements() const {
    const QrPanel<T> tallest = PanelOf<T>(f_, 0, kPanelWidth);
    int64_t elements = NeedsTree(tallest) ? PanelTree<T>::WorkElements(tallest) : 0;
    for (const Block& block : blocks_) {
      const int64_t columns = block.reach - std::min(block.first + kPanelWidth, block.end);
      if (columns == 0) continue;
      elements = std::max(elements, PanelUpdate<T>::WorkElements(panels_, f_.count, columns));
    }
    return elements;
  }

  absl::Status FactorBlock(const Block& block) const {
    for (int64_t first = block.first; first < block.end; first += kPanelWidth) {
      const QrPanel<T> panel = PanelOf<T>(f_, first, first + kPanelWidth);
      LINALGD_RETURN_IF_ERROR(CudaStatus(NeedsTree(panel)
                                             ? PanelTree<T>::Factor(panels_, panel, work_.as<T>())
                                             : PanelFactorization<T>::Factor(panels_, panel),
                                         "factorizing a panel"));
      const int64_t next = first + panel.width;
      if (next == block.reach) break;
      LINALGD_RETURN_IF_CUDA_ERROR(PanelUpdate<T>::Apply(panels_, panel, /*transpose=*/true,
                                                         a_.From(first, next), block.reach - next,
                                                         work_.as<T>()));
    }
    return absl::OkStatus();
  }

  // Into how many parts the sums of V^T A are split. Each matrix then takes calls of its own.
  int64_t PartsFor(const QrPanel<T>& v, int64_t columns) const {
    constexpr int64_t kTile = 128;
    const int64_t tiles = CeilDiv(v.width, kTile) * CeilDiv(columns, kTile);
    const int64_t wanted = tuning_.product_tiles * stream_.gpu().properties.multiProcessorCount;
    const int64_t parts = std::min(wanted / tiles, v.rows / tuning_.shortest_part);
    return parts >= 2 * v.count ? parts : 1;
  }

  // V^T times the `columns` from V's first on, into `products` [count, parts, v.width, columns].
  absl::Status Project(cublasHandle_t blas, const QrPanel<T>& v, int64_t columns, int64_t parts,
                       T* products) const {
    const int64_t size = v.width * columns;
    const auto multiply = [&](T* top, int64_t stride, int64_t count, int64_t rows, T kept, T* out) {
      const Matrices<T> a = {top, stride, 1, v.pitch};
      return Gemm<T>(blas, 1, Flipped(a), a, kept, {out, size, columns, 1},
                     {count, v.width, columns}, rows);
    };
    if (parts == 1) return multiply(v.data, v.batch, v.count, v.rows, 0, products);
    // A multiple of 4 keeps the parts as well aligned as the whole.
    const int64_t rows = v.rows / parts / 4 * 4;
    const int64_t spare = v.rows - parts * rows;
    for (int64_t matrix = 0; matrix < v.count; ++matrix) {
      T* const top = v.Column(matrix, 0);
      T* const out = products + matrix * parts * size;
      LINALGD_RETURN_IF_ERROR(multiply(top, rows, parts, rows, 0, out));
      if (spare > 0) LINALGD_RETURN_IF_ERROR(multiply(top + parts * rows, 0, 1, spare, 1, out));
    }
    return absl::OkStatus();
  }

  // Applies a block to the columns beyond it. The panels go on once it has reached `urgent_end`.
  absl::Status UpdateRest(cublasHandle_t blas, const Block& block, int64_t urgent_end) const {
    const QrPanel<T> v = PanelOf<T>(f_, block.first, block.end);
    const int64_t columns = f_.columns - block.first;
    const int64_t parts = PartsFor(v, columns);
    const int64_t batch = parts * v.width * columns;
    LINALGD_ASSIGN_OR_RETURN(const Memory products, stream_.Allocate(v.count * batch * sizeof(T)));
    LINALGD_ASSIGN_OR_RETURN(const Memory saved,
                             stream_.Allocate(v.count * v.width * v.width * sizeof(T)));
    LINALGD_RETURN_IF_CUDA_ERROR(PanelUpdate<T>::HideTriangles(main_, v, true, saved.as<T>()));
    LINALGD_RETURN_IF_ERROR(Project(blas, v, columns, parts, products.as<T>()));
    LINALGD_RETURN_IF_CUDA_ERROR(
        PanelUpdate<T>::AddParts(main_, v, products.as<T>(), parts, columns));
    const Matrices<T> system = {products.as<T>(), batch, columns, 1};
    LINALGD_RETURN_IF_ERROR(SolveInStrips<T>(main_.queue, blas, {system, v.width, true, true},
                                             system.From(0, v.width), v.count, columns - v.width));
    const auto subtract = [&](int64_t first, int64_t end) {
      if (first == end) return absl::OkStatus();
      return Gemm<T>(blas, -1, Flipped(system.From(0, first - block.first)),
                     Flipped(a_.From(block.first, block.first)), 1,
                     Flipped(a_.From(block.first, first)), {v.count, end - first, v.rows}, v.width);
    };
    LINALGD_RETURN_IF_ERROR(subtract(block.end, urgent_end));
    LINALGD_RETURN_IF_ERROR(Follow(panels_.queue, main_.queue, event_.get()));
    LINALGD_RETURN_IF_ERROR(subtract(urgent_end, f_.columns));
    LINALGD_RETURN_IF_CUDA_ERROR(PanelUpdate<T>::HideTriangles(main_, v, false, saved.as<T>()));
    return absl::OkStatus();
  }

  CudaStream& stream_;
  const Factors& f_;
  const QrTuning& tuning_;
  const Matrices<T> a_;
  const std::vector<Block> blocks_;
  const QrLaunch main_;
  QrLaunch panels_;
  Memory work_;  // Of the panels.
  OwnedStream side_;
  OwnedEvent event_;
};

template <typename T>
absl::Status ApplyPanels(CudaStream& stream, const Factors& qr, bool transpose,
                         const MutableView& x, const QrLaunch& launch) {
  const int64_t columns = x.shape()[2];
  LINALGD_ASSIGN_OR_RETURN(
      const Memory work,
      stream.Allocate(PanelUpdate<T>::WorkElements(launch, qr.count, columns) * sizeof(T)));
  const Matrices<T> sides = MatricesOf<T>(x);
  const int64_t panels = CeilDiv(qr.steps(), kPanelWidth);
  for (int64_t i = 0; i < panels; ++i) {
    const int64_t first = (transpose ? i : panels - 1 - i) * kPanelWidth;
    LINALGD_RETURN_IF_CUDA_ERROR(
        PanelUpdate<T>::Apply(launch, PanelOf<T>(qr, first, first + kPanelWidth), transpose,
                              sides.From(first, 0), columns, work.as<T>()));
  }
  return absl::OkStatus();
}

}  // namespace

bool PrefersBlockedQr(const Factors& f) {
  if (f.method != Method::kQr || f.dtype.is_complex()) return false;
  // A panel's products would take too large a part of such a matrix's memory.
  if (f.rows < 128) return false;
  // The tree of tall_qr.h passes over memory less often, but each of its levels takes long.
  if (IsTallQr(f)) return f.rows < 1 << 18;
  // The batched kernels give a matrix one block, and apply its reflectors one by one.
  const bool few = f.count <= 128 && f.steps() > kPanelWidth && f.rows * f.steps() >= 1 << 14;
  return few || !batched::ChooseFactorKernel(f);
}

bool PrefersQInPanels(const Factors& qr, int64_t columns) {
  if (!qr.column_major) return false;
  if (qr.rows > kernels::kTallestReflectedOnChip) return columns <= 64;
  // The kernel of reflect.h gives each column of each matrix a block, which reads all reflectors.
  return qr.steps() > 256 && columns <= 128 && (qr.count <= 16 || columns >= 8);
}

absl::Status FactorBlockedQr(CudaStream& stream, const View& a, Factors& factors,
                             const QrTuning& tuning) {
  const auto routine = [&](CudaStream& s, const Factors& f) {
    return VisitReal(f.dtype, [&]<typename T>(T) { return BlockedQr<T>(s, f, tuning).Run(); });
  };
  return FactorInPlace(routine, /*column_major=*/true, stream, a, factors);
}

absl::Status ApplyQInPanels(CudaStream& stream, const Factors& qr, bool transpose,
                            const MutableView& x, const QrTuning& tuning) {
  return VisitReal(x.dtype, [&]<typename T>(T) {
    return ApplyPanels<T>(stream, qr, transpose, x, LaunchOn(stream, tuning));
  });
}

}  // namespace linalgd::core
