// Householder's QR of a panel that stays in the registers of a block, or of a cluster of blocks.
// Four lanes share a row, so a thread owns 8 columns of a few rows, and the first of those rows
// form the top square. A step multiplies its column with all others at once, which gives the norm
// and the update in a single sum over the threads. Bound by the latency of that sum.
#include <algorithm>

#include "core/cuda/batched/reciprocals.cuh"
#include "core/cuda/linalg/qr/panel_sums.cuh"
#include "core/cuda/linalg/qr/panel_tiles.cuh"
#include "core/cuda/runtime/indexer.h"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"
#include "core/cuda/runtime/numbers.cuh"

namespace linalgd::core::kernels {
namespace qr {
namespace {

constexpr int kFewestWarps = kWidth / kSlots;

// The power of two at or below the largest size among `values`, kept where it and its reciprocal
// are normal. Only the exponent counts, and integers compare in one instruction.
template <typename T, int kRows>
__device__ T UnitOf(const T (&values)[kRows][kSlots], int slot) {
  constexpr int kLowBits = 8 * sizeof(T) - 32;
  constexpr uint32_t kExponent = sizeof(T) == 4 ? 0x7f800000 : 0x7ff00000;
  constexpr uint32_t kLeast = kExponent & -kExponent;
  uint32_t word = kLeast;
#pragma unroll
  for (const auto& row : values)
    word = max(word, uint32_t(ToBits(row[slot]) >> kLowBits) & kExponent);
  return FromBits(Bits<T>{min(word, kExponent - 2 * kLeast)} << kLowBits);
}

// The halves of FollowPreviousKernel. The next kernel's many blocks would fill the GPU while they
// wait, so they start only once the steps are done.
__device__ void AwaitPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
__device__ void LetNextKernelStart() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A leaf of a tree is one whole block, and ends with its Q instead of the reflectors.
template <typename T, bool kLeaf>
class Householder {
 public:
  static constexpr int kRows = PanelFactorization<T>::kBlockRows * kSharers / kThreads;

  using Sums = PanelSums<T, kLeaf ? 1 : kMostBlocks>;

  // `own` has the rows from this block's first on.
  __device__ Householder(const Sums& sums, const Strip<T>& own) : sums_(sums), own_(own) {}

  __device__ void RunWhole(T* tau) {
    Factor(nullptr);
    LetNextKernelStart();
    ScaleBack();
    Store();
    if (HasTop() && Warp() == 0 && LaneColumn() < own_.columns) tau[LaneColumn()] = tau_;
  }

  // Q is the identity's first columns less V Z, where Z solves the reflectors' system for them.
  __device__ void RunLeaf(const Strip<T>& r, Square<T>& system, Square<T>& z) {
    Factor(&system);
    ScaleBack();
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const T tau = OfSlot(tau_, s);
      if (Row(0) >= kWidth) continue;
      if (Column(s) < r.columns) r.At(Row(0), Column(s)) = Row(0) <= Column(s) ? a_[0][s] : 0;
      if (Row(0) <= Column(s)) a_[0][s] = Row(0) == Column(s);
      z[Row(0)][Column(s)] = tau * a_[0][s];
    }
    __syncthreads();
    T y[kPerWarp];
#pragma unroll
    for (int i = 0; i < kPerWarp; ++i) y[i] = z[Warp() * kPerWarp + i][Lane()];
    Substitute(system, own_.columns, /*lower=*/false, y);
#pragma unroll
    for (int i = 0; i < kPerWarp; ++i) z[Warp() * kPerWarp + i][Lane()] = y[i];
    __syncthreads();
    MultiplyInPlace(z);
    LetNextKernelStart();
#pragma unroll
    for (int s = 0; s < kSlots; ++s) a_[0][s] += Row(0) == Column(s);
    Store();
  }

 private:
  static __device__ int Sharer() { return Lane() / kSlots; }
  static __device__ int Column(int slot) { return slot * kSharers + Sharer(); }
  static __device__ int Warps() { return kLeaf ? kWarps : blockDim.x / kWarp; }
  static __device__ int Row(int r) {
    return (r == 0 ? Warp() : Warps() + Warp() * (kRows - 1) + r - 1) * kSlots + Lane() % kSlots;
  }

  // In each warp, one lane keeps the numbers that belong to a whole column.
  static __device__ int LaneColumn() { return Column(Lane() % kSlots); }
  static __device__ T OfSlot(T value, int slot) { return __shfl_sync(~0u, value, slot, kSlots); }

  __device__ bool HasTop() const { return sums_.rank() == 0; }

  // Calls visit(element, its place, whether it has one).
  template <typename Visit>
  __device__ void ForEach(Visit visit) {
    int rows = min(own_.rows, int64_t{kRows * kThreads});
    int64_t pitch = own_.column;
    // Else the compiler keeps each element's place in registers, from its load to its store.
    asm volatile("" : "+r"(rows), "+l"(pitch));
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      T* const column = own_.data + Column(s) * pitch;
      const int end = Column(s) < own_.columns ? rows : 0;
      visit(a_[0][s], column + Row(0), Row(0) < end);
#pragma unroll
      for (int r = 1; r < kRows; ++r) {
        visit(a_[r][s], column + Row(1) + (r - 1) * kSlots, (r - 1) * kSlots < end - Row(1));
      }
    }
  }

  __device__ void Store() {
    ForEach([](T element, T* place, bool present) {
      if (present) *place = element;
    });
  }

  __device__ void Factor(Square<T>* system) {
    sums_.Open();
    AwaitPreviousKernel();
    ForEach([](T& element, const T* place, bool present) { element = present ? *place : 0; });
    sums_.AwaitOthers();
    ScaleColumns();
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
#pragma unroll 1
      for (int j = slot * kSharers; j < min((slot + 1) * kSharers, own_.columns); ++j) {
        Reflect(slot, j, system);
      }
    }
  }

  // Scaling a column by a power of two scales that column of R and changes nothing else. With its
  // largest element near 1, plain sums of squares are safe.
  __device__ void ScaleColumns() {
    T units[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) units[s] = UnitOf(a_, s);
    unit_ = sums_.Combine(units, a_[0], Row(0) == 0, [](T a, T b) { return a > b ? a : b; }).sum;
    const T reciprocal = Reciprocal(unit_);
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const T factor = OfSlot(reciprocal, s);
#pragma unroll
      for (auto& row : a_) row[s] *= factor;
    }
  }

  // Gives R its units, and each reflector a head of 1.
  __device__ void ScaleBack() {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const T unit = OfSlot(unit_, s);
      const T scale = OfSlot(scale_, s);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        a_[r][s] *= r == 0 && HasTop() && Row(0) <= Column(s) ? unit : scale;
      }
    }
  }

  // This thread's rows of column j, which is in `slot`.
  __device__ void Fetch(int slot, int j, T (&x)[kRows]) const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      x[r] = __shfl_sync(~0u, a_[r][slot], j % kSharers * kSlots + Lane() % kSlots);
    }
  }

  // Takes column j from (head, x) to (beta, 0) by I + u u^T / (beta lead), with u = (lead, x). x
  // stays where it is. A leaf also fills column j of the reflectors' system.
  __device__ void Reflect(int slot, int j, Square<T>* system) {
    T x[kRows];
    Fetch(slot, j, x);
    if (HasTop() && Row(0) <= j) x[0] = 0;
    T dots[kSlots] = {};
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (kLeaf || s >= slot) dots[s] = fma(x[r], a_[r][s], dots[s]);
      }
    }
    const auto own = sums_.Combine(dots, a_[0], Row(0) == j, [](T a, T b) { return a + b; });
    const int keeper = j % kSharers * kSlots + slot;
    const T tail = __shfl_sync(~0u, own.sum, keeper);
    const T head = __shfl_sync(~0u, own.head, keeper);

    // Where squares would lose digits, x is far below the rounding errors of its column.
    constexpr T kLeastSquare = sizeof(T) == 4 ? 0x1p-100 : 0x1p-996;
    const T square = fma(head, head, tail);
    const bool identity = tail == 0 || square < kLeastSquare;
    const T inverse_length = ReciprocalRoot(square);
    const T beta = identity ? head : -copysign(SquareRoot(square, inverse_length), head);
    const T lead = head - beta;
    const T scale = identity ? 0 : Reciprocal(lead);
    const T tau = identity ? 0 : Quotient(-lead, beta, -copysign(inverse_length, head));

    // With the reflector as LAPACK stores it, v = (1, scale x).
    const T product = fma(scale, own.sum, own.head);
    if (kLeaf && Warp() == 0) (*system)[j][LaneColumn()] = tau_ * scale_ * product;
    if (LaneColumn() == j) {
      tau_ = tau;
      scale_ = scale;
    }
    const T weight = LaneColumn() > j ? -tau * scale * product : 0;
    if (HasTop() && Row(0) == j) {
      x[0] = lead;
      if (Column(slot) == j) a_[0][slot] = beta;
    }
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      if (s >= slot) AddToSlot(s, OfSlot(weight, s), x);
    }
  }

  __device__ void AddToSlot(int slot, T weight, const T (&x)[kRows]) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) a_[r][slot] = fma(weight, x[r], a_[r][slot]);
  }

  // a = -a z, for an upper triangular z.
  __device__ void MultiplyInPlace(const Square<T>& z) {
#pragma unroll
    for (int slot = kSlots - 1; slot >= 0; --slot) {
#pragma unroll 1
      for (int j = min((slot + 1) * kSharers, own_.columns) - 1; j >= slot * kSharers; --j) {
        T x[kRows];
        Fetch(slot, j, x);
#pragma unroll
        for (auto& row : a_) row[slot] = Column(slot) == j ? 0 : row[slot];
#pragma unroll
        for (int s = 0; s < kSlots; ++s) {
          if (s >= slot) AddToSlot(s, -z[Column(s)][j], x);
        }
      }
    }
  }

  Sums sums_;
  const Strip<T> own_;
  T a_[kRows][kSlots];
  // Of the lane's column.
  T unit_ = 1;
  T scale_ = 0;
  T tau_ = 0;
};

template <typename T>
__device__ Strip<T> RowsFrom(const QrPanel<T>& panel, int64_t matrix, int64_t top) {
  return Strip<T>::Of(panel, matrix, false).From(top, 0);
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    PanelKernel(const QrPanel<T> panel, int blocks, const __grid_constant__ WaitLimit limit) {
  using Whole = Householder<T, false>;
  __shared__ typename Whole::Sums::Shared shared;
  const int64_t matrix = blockIdx.x / blocks;
  const int rank = blockIdx.x % blocks;
  const int top = rank * (blockDim.x / kSharers * Whole::kRows);
  Whole({shared, rank, blocks, &limit}, RowsFrom(panel, matrix, top))
      .RunWhole(panel.tau + matrix * panel.tau_batch);
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    LeafKernel(const QrPanel<T> panel, const QrPanel<T> stack, unsigned leaves) {
  using Leaf = Householder<T, true>;
  __shared__ typename Leaf::Sums::Shared shared;
  __shared__ Square<T> system;
  __shared__ Square<T> z;
  const int64_t matrix = blockIdx.x / leaves;
  const int64_t leaf = blockIdx.x % leaves;
  Leaf({shared, 0, 1, nullptr}, RowsFrom(panel, matrix, leaf * PanelFactorization<T>::kBlockRows))
      .RunLeaf(RowsFrom(stack, matrix, leaf * kWidth), system, z);
}

}  // namespace
}  // namespace qr

template <typename T>
int PanelFactorization<T>::LargestCluster() {
  return std::clamp(kernels::LargestCluster<qr::PanelKernel<T>>(qr::kThreads), 1, qr::kMostBlocks);
}

template <typename T>
cudaError_t PanelFactorization<T>::Factor(const QrLaunch& launch, const QrPanel<T>& panel) {
  const int64_t warps = CeilDiv(panel.rows, kBlockRows / qr::kWarps);
  // A lone block needs no exchange.
  const int blocks =
      warps <= qr::kWarps ? 1 : std::min<int>(CeilDiv(warps, launch.cluster_warps), launch.cluster);
  const int threads = std::max<int>(CeilDiv(warps, blocks), qr::kFewestWarps) * qr::kWarp;
  return Launch<qr::PanelKernel<T>>({panel.count * blocks, threads, blocks, launch.early},
                                    launch.queue, panel, blocks, launch.limit);
}

template <typename T>
cudaError_t PanelFactorization<T>::FactorLeaves(const QrLaunch& launch, const QrPanel<T>& panel,
                                                const QrPanel<T>& stack) {
  const int64_t leaves = CeilDiv(panel.rows, kBlockRows);
  return Launch<qr::LeafKernel<T>>({panel.count * leaves, qr::kThreads, 1, launch.early},
                                   launch.queue, panel, stack, static_cast<unsigned>(leaves));
}

template struct PanelFactorization<float>;
template struct PanelFactorization<double>;

}  // namespace linalgd::core::kernels
