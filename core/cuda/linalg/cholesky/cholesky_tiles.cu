// Left-looking Cholesky of large matrices in one kernel. A block owns a tile of 128 x 64 and keeps
// it in registers. It subtracts the products of the columns to its left as they are finished, and
// then finishes its own in strips of 16, with a row in each thread: one warp factorizes the strip's
// square on the diagonal, or fetches it from the block that does, and the rows below substitute.
// So the input is read once, L is written once, and no inverse is used.
//
// Each sum runs in the order of the columns, whenever they arrive. schedule.cuh has the waits.
//
// A few matrices are bound by the chain of square roots on the diagonal, which the other tiles
// follow one strip behind. Many or large ones are bound by the products, and their reads from the
// L2 cache.
#include "core/cuda/linalg/cholesky/cholesky_tiles.h"
#include "core/cuda/linalg/cholesky/column_reader.cuh"
#include "core/cuda/linalg/cholesky/schedule.cuh"
#include "core/cuda/linalg/cholesky/strip.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels::cholesky {
namespace {

constexpr int kThreads = kTileRows;
constexpr int kWarps = kThreads / kWarp;
constexpr int kStages = 3;
// The columns of a stage.
template <typename T>
constexpr int kDepth = 64 / sizeof(T);

// The columns in a run of TileSums.
constexpr int kRun = 128;

// Holds the stages of the products, and afterwards one strip on the left and two on the right.
template <typename T>
struct Shared {
  static constexpr int kColumns = kStages * kDepth<T>;
  static_assert(kColumns >= kStrip);

  alignas(16) LeftColumn<T> left[kColumns];
  alignas(16) RightColumn<T> right[kColumns > 2 * kStrip ? kColumns : 2 * kStrip];
  Place place;
  alignas(16) int ready;  // Apart, since one wide load reads `place`.
};

// What a block does with its tile. Every call is for all its threads, unless it says otherwise.
template <typename T>
class Tile {
 public:
  __device__ Tile(const Batch<T>& batch, Shared<T>& shared)
      : batch_(batch),
        shared_(shared),
        matrix_(shared.place.matrix),
        top_(shared.place.top),
        left_(shared.place.left),
        // The shuffle tells the compiler that the lanes agree.
        warp_(__shfl_sync(kWholeWarp, threadIdx.x / kWarp, 0)),
        l_(batch.factors + static_cast<int64_t>(matrix_) * batch.order * batch.order) {}

  __device__ void Run(int first, int last) {
    Load(/*checks=*/first == 0);
    if (left_ < last) SubtractColumnsFrom(first);
#pragma unroll 1
    for (int strip = 0; strip < kStrips && left_ + strip * kStrip < order(); ++strip) {
      T x[kStrip];
      TakeRow(strip, x);
      if (left_ < last) {
        Finish(strip, x);
      } else {
        Store(strip, x);
      }
    }
    // The last tile has waited for all others, directly or not.
    if (left_ < last && left_ + kTileColumns >= order() && threadIdx.x == 0) {
      batch_.info[matrix_] = progress().Info();
    }
  }

 private:
  __device__ int order() const { return batch_.order; }
  __device__ bool on_diagonal() const { return left_ >= top_; }
  __device__ Progress progress() const { return {batch_.work, matrix_, order()}; }

  // The strips from this one on lie above the diagonal, or below the matrix, in this warp's rows.
  __device__ int NeededStrips() const {
    const int row = top_ + warp_ * kWarp;
    return row < order() ? min((row + kWarp - left_) / kStrip, kStrips) : 0;
  }

  // An element of the lower triangle stands in for each that is not one, so that no load has a
  // branch and all are in flight together.
  __device__ void Load(bool checks) {
    if (NeededStrips() <= 0) return;
    const Matrices<const T>& a = batch_.input;
    bool finite = true;
    const auto element = [&](int i, int j) {
      const unsigned row = min(top_ + i, order() - 1);
      const unsigned column = min(left_ + j, row);
      const T value = (a.data + matrix_ * a.batch + row * a.row)[column * a.column];
      finite &= isfinite(value);
      return value;
    };
    pivot_.value = element(threadIdx.x, kTileColumns - 1);
    sums_.Load(element);
    if (__any_sync(kWholeWarp, checks && !finite) && threadIdx.x % kWarp == 0) {
      progress().NoteNotFinite();
    }
  }

  // For any thread.
  __device__ int AwaitColumns(int row, int needed) const {
    return progress().Await(row, needed, left_, batch_.limit);
  }

  // Calls `body` with the number of elements that a copy from L can take.
  template <typename Body>
  __device__ void WithCopyWidth(Body body) const {
    if (order() % kPackWidth<T> == 0) {
      body(std::integral_constant<int, kPackWidth<T>>());
    } else {
      body(std::integral_constant<int, 1>());
    }
  }

  // For finished columns. While one stage is multiplied, the others are on their way.
  template <int kWidth, bool kOnDiagonal>
  __device__ void SubtractColumns(int begin, int end) {
    constexpr int kStep = kDepth<T>;
    constexpr int kAhead = (kStages - 1) * kStep;
    ColumnReader<T, kTileRows, kThreads, kWidth> left(l_, order(), top_, begin);
    ColumnReader<T, kTileColumns, kThreads, kWidth> right(l_, order(), left_, begin);
    const auto fetch = [&](int stage, bool wanted) {
      left.template Start<kStep>(shared_.left + stage, wanted);
      right.template Start<kStep>(shared_.right + stage, wanted);
      GroupCopies();
    };
#pragma unroll
    for (int stage = 0; stage < kAhead; stage += kStep) fetch(stage, begin + stage < end);
    const bool needed = NeededStrips() > 0;
#pragma unroll 1
    for (int k = begin, stage = 0, free = kAhead; k < end; k += kStep) {
      AwaitGroups<kStages - 2>();
      __syncthreads();
      const auto refill = [&] { fetch(free, k + kAhead < end); };
      if (needed) {
        const LeftColumn<T>* const columns = shared_.left + stage;
        if constexpr (kOnDiagonal) {
          pivot_.template SubtractSquares<kStep>([&](int i) { return columns[i][threadIdx.x]; });
        }
        sums_.template Subtract<kStep>(columns, shared_.right + stage, 0, kStrips, refill);
        if ((k + kStep) % kRun == 0) sums_.EndRun();
      } else {
        refill();
      }
      free = stage;
      stage = stage == kAhead ? 0 : stage + kStep;
    }
  }

  __device__ void SubtractColumnsFrom(int first) {
#pragma unroll 1
    for (int begin = first, end; begin < left_; begin = end) {
      if (warp_ == 0) {
        const int finished = AwaitColumns(threadIdx.x % 2 == 0 ? top_ : left_, begin + kStrip);
        const int in_both = min(finished, __shfl_xor_sync(kWholeWarp, finished, 1));
        if (threadIdx.x == 0) shared_.ready = in_both;
      }
      __syncthreads();
      end = min(shared_.ready, left_);
      WithCopyWidth([&](auto width) {
        if (on_diagonal()) {
          SubtractColumns<width.value, true>(begin, end);
        } else {
          SubtractColumns<width.value, false>(begin, end);
        }
      });
    }
    __syncthreads();
  }

  // A warp has its rows of `shared_.left` to itself from here on.
  __device__ void TakeRow(int strip, T (&x)[kStrip]) {
    __syncwarp();
    sums_.Write(strip, shared_.left);
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kStrip; ++k) x[k] = shared_.left[k][threadIdx.x];
  }

  // Also writes what the tile has above the diagonal, which is fetched with the rest but never
  // used.
  __device__ void Store(int strip, const T (&x)[kStrip]) const {
    const int row = top_ + threadIdx.x;
    const int column = left_ + strip * kStrip;
    const int width = row < order() ? order() - column : 0;
    T* to = l_ + (static_cast<int64_t>(column) * order() + row);
#pragma unroll
    for (int k = 0; k < kStrip; ++k, to += order()) {
      if (k < width) *to = x[k];
    }
  }

  // For one warp. Fills `right` with the strip's square, and with what lies below it in the warp's
  // rows, or if it comes from another block, in the diagonal tile.
  __device__ void ProvideSquare(int strip, RightColumn<T>* right, T (&x)[kStrip]) {
    const int column = left_ + strip * kStrip;
    if (on_diagonal()) {
      const int good = FactorSquare(right, strip * kStrip, pivot_.value, x);
      if (good < min(kStrip, order() - column) && threadIdx.x % kWarp == 0) {
        progress().NoteFailedStep(column + good + 1);
      }
      return;
    }
    if (finished_above_ < column + kStrip) finished_above_ = AwaitColumns(left_, column + kStrip);
    WithCopyWidth([&](auto width) {
      ColumnReader<T, kTileColumns, kWarp, width.value> reader(l_, order(), left_, column);
      reader.template Start<kStrip>(right, true);
    });
    GroupCopies();
    AwaitGroups<0>();
  }

  // A failed step stops nothing: it spoils only later columns, and no wait depends on a value.
  __device__ void Finish(int strip, T (&x)[kStrip]) {
    const int column = left_ + strip * kStrip;
    // Slower warps may still be reading the strip before.
    RightColumn<T>* const right = shared_.right + strip % 2 * kStrip;
    const int leader = on_diagonal() ? (column - top_) / kWarp : 0;
    if (warp_ == leader) ProvideSquare(strip, right, x);
    __syncthreads();

    if (!on_diagonal() || warp_ > leader) {
      Substitute(right, strip * kStrip, x);
      if (const int row = top_ + threadIdx.x - left_; row < kTileColumns) {
#pragma unroll
        for (int k = 0; k < kStrip; ++k) right[k][row] = x[k];
      }
    }
#pragma unroll
    for (int k = 0; k < kStrip; ++k) shared_.left[k][threadIdx.x] = x[k];
    pivot_.template SubtractSquares<kStrip>([&](int k) { return x[k]; });
    Store(strip, x);
    __syncthreads();

    if (strip + 1 < NeededStrips()) {
      sums_.template Subtract<kStrip>(shared_.left, right, strip + 1, NeededStrips(), [] {});
    }
    // This takes as long as a read from memory, so it falls to a warp that does not lead next.
    if (threadIdx.x == (leader + 2) % kWarps * kWarp) {
      progress().Announce(top_, column + kStrip);
    }
  }

  const Batch<T>& batch_;
  Shared<T>& shared_;
  const int matrix_;
  const int top_;
  const int left_;
  const int warp_;
  T* const l_;
  int finished_above_ = 0;  // The columns that the diagonal's band is known to have finished.
  TileSums<T> sums_;
  Pivot<T> pivot_;  // Of this thread's row, if the tile has it. It replaces the one in `sums_`.
};

template <typename T>
__global__ void __launch_bounds__(kThreads, 2)
    CholeskyKernel(const __grid_constant__ Batch<T> batch, int first, int last, int first_tile) {
  __shared__ Shared<T> shared;
  if (threadIdx.x == 0) shared.place = DrawPlace(batch.work, batch.count, batch.order, first_tile);
  __syncthreads();
  Tile<T>(batch, shared).Run(first, last);
}

}  // namespace

int64_t WorkBytes(int64_t count, int order) {
  return (1 + count * (BandCount(order) + 1)) * sizeof(Counter);
}

template <typename T>
cudaError_t LaunchPanel(cudaStream_t queue, const Batch<T>& batch, int first, int last,
                        int shared_bytes) {
  const int n = batch.order;
  Batch<T> panel = batch;
  if (first > 0) panel.input = {batch.factors, static_cast<int64_t>(n) * n, 1, n};
  const int first_tile = TilesBefore(first, n);
  const int tiles = TilesBefore(first == 0 ? n : last, n) - first_tile;
  Grid grid = {batch.count * tiles, kThreads};
  if (const int unused = shared_bytes - static_cast<int>(sizeof(Shared<T>)); unused > 0) {
    grid.shared_bytes = unused;
    const cudaError_t error = cudaFuncSetAttribute(
        CholeskyKernel<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, unused);
    if (error != cudaSuccess) return error;
  }
  return Launch<CholeskyKernel<T>>(grid, queue, panel, first, last, first_tile);
}

template cudaError_t LaunchPanel(cudaStream_t, const Batch<float>&, int, int, int);
template cudaError_t LaunchPanel(cudaStream_t, const Batch<double>&, int, int, int);

}  // namespace linalgd::core::kernels::cholesky
