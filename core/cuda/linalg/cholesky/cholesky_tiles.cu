// Left-looking Cholesky of large matrices in one kernel. A block owns a tile of 128 x 64 and keeps
// it in registers. It subtracts the products of the columns to its left as they are finished, and
// then finishes its own in strips of 16, with a row in each thread: one warp factorizes the strip's
// square on the diagonal, or fetches it from the block that does, and the rows below substitute.
// So the input is read once, L is written once, and no inverse is used.
//
// Each band of 128 rows has a counter of its finished columns. Blocks draw their tiles from a
// ticket counter, column by column, so a block only ever waits for one that is running, however few
// fit on the GPU. Each sum runs in the order of the columns, whenever they arrive.
//
// A few matrices are bound by the chain of square roots on the diagonal, which the other tiles
// follow one strip behind. Many or large ones are bound by the products, and their reads from the
// L2 cache.
#include "core/cuda/linalg/cholesky/cholesky_tiles.h"
#include "core/cuda/linalg/cholesky/column_reader.cuh"
#include "core/cuda/linalg/cholesky/strip.cuh"
#include "core/cuda/runtime/indexer.h"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels::cholesky {
namespace {

constexpr int kThreads = kTileRows;
constexpr int kWarps = kThreads / kWarp;
constexpr int kStages = 3;
// The columns of a stage.
template <typename T>
constexpr int kDepth = 64 / sizeof(T);

// The highest verdict on a matrix. That on a failed step k, from 1, is kNotFinite - k.
constexpr uint32_t kNotFinite = UINT32_MAX;

// On a cache line of its own, so that polling one does not hold up the others. The work memory has
// the tickets, and then for each matrix its verdict and its bands.
struct alignas(128) Counter {
  uint32_t value;
};

__host__ __device__ int BandCount(int order) { return (order + kTileRows - 1) / kTileRows; }

// The tiles of a matrix are numbered down each column of tiles, from the band of its diagonal.
int TilesBefore(int column, int order) {
  int tiles = 0;
  for (int left = 0; left < column; left += kTileColumns) {
    tiles += BandCount(order) - left / kTileRows;
  }
  return tiles;
}

struct Place {
  int matrix;
  int top;
  int left;
};

// The last m bands have m (m + 1) tiles, of which the first 2 m make two columns of tiles.
__device__ Place PlaceOf(int matrix, int tile, int order) {
  const int bands = BandCount(order);
  const int later = bands * (bands + 1) - 1 - tile;
  const int m = (1 + static_cast<int>(sqrt(4.0 * later + 1))) / 2;
  const int within = m * (m + 1) - 1 - later;
  const int corner = (bands - m) * kTileRows;
  return {matrix, corner + within % m * kTileRows, corner + within / m * kTileColumns};
}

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
      const uint32_t verdict = LoadAcquire(Verdict());
      const int32_t step = kNotFinite - verdict;
      batch_.info[matrix_] = verdict == 0 ? 0 : verdict == kNotFinite ? -1 : step;
    }
  }

 private:
  __device__ int order() const { return batch_.order; }
  __device__ bool on_diagonal() const { return left_ >= top_; }

  __device__ Counter* Counters() const {
    return reinterpret_cast<Counter*>(batch_.work) + 1 + matrix_ * (BandCount(order()) + 1);
  }
  __device__ uint32_t* Verdict() const { return &Counters()->value; }
  __device__ uint32_t* FinishedIn(int row) const { return &Counters()[1 + row / kTileRows].value; }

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
    sums_.Load([&](int i, int j) {
      const unsigned row = min(top_ + i, order() - 1);
      const unsigned column = min(left_ + j, row);
      const T value = (a.data + matrix_ * a.batch + row * a.row)[column * a.column];
      finite &= isfinite(value);
      return value;
    });
    if (__any_sync(kWholeWarp, checks && !finite) && threadIdx.x % kWarp == 0) {
      atomicMax(Verdict(), kNotFinite);
    }
  }

  // For any thread. How many columns are finished in the band of `row`, once that is `needed` or
  // more. If that wait runs out, which it reports, all count as finished.
  __device__ int AwaitColumns(int row, int needed) const {
#pragma unroll 1
    for (int polls = 0; polls < batch_.limit.polls; ++polls) {
      const int finished = LoadAcquire(FinishedIn(row));
      if (finished >= needed) return finished;
      // A tile with time to spare polls less often.
      if (left_ - finished > 2 * kTileColumns) __nanosleep(400);
    }
    batch_.limit.Report();
    return INT32_MAX;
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
  template <int kWidth>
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
        sums_.template Subtract<kStep>(shared_.left + stage, shared_.right + stage, 0, kStrips,
                                       refill);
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
      WithCopyWidth([&](auto width) { SubtractColumns<width.value>(begin, end); });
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

  // Other tiles fetch elements above the diagonal along with the rest, so those are written too.
  __device__ void Store(int strip, const T (&x)[kStrip]) const {
    const int row = top_ + threadIdx.x;
    const int column = left_ + strip * kStrip;
    const int width = row < order() ? order() - column : 0;
    T* to = l_ + (static_cast<int64_t>(column) * order() + row);
#pragma unroll
    for (int k = 0; k < kStrip; ++k, to += order()) {
      const T value = k <= row - column ? x[k] : 0;
      if (k < width) *to = value;
    }
  }

  // For one warp. Fills `right` with the strip's square, and with what lies below it in the warp's
  // rows, or if it comes from another block, in the diagonal tile.
  __device__ void ProvideSquare(int strip, RightColumn<T>* right, T (&x)[kStrip]) {
    const int column = left_ + strip * kStrip;
    if (on_diagonal()) {
      const T diagonal = shared_.left[threadIdx.x % kStrip][threadIdx.x];
      const int good = FactorSquare(right, strip * kStrip, diagonal, x);
      if (good < min(kStrip, order() - column) && threadIdx.x % kWarp == 0) {
        atomicMax(Verdict(), kNotFinite - (column + good + 1));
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
    Store(strip, x);
    __syncthreads();

    if (strip + 1 < NeededStrips()) {
      sums_.template Subtract<kStrip>(shared_.left, right, strip + 1, NeededStrips(), [] {});
    }
    // This takes as long as a read from memory, so it falls to a warp that does not lead next.
    if (threadIdx.x == (leader + 2) % kWarps * kWarp) {
      StoreRelease(FinishedIn(top_), column + kStrip);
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
};

// The matrices of a batch take turns, which keeps a tile's ticket far from those that it waits for.
template <typename T>
__global__ void __launch_bounds__(kThreads, sizeof(T) == 4 ? 3 : 2)
    CholeskyKernel(const __grid_constant__ Batch<T> batch, int first, int last, int first_tile) {
  __shared__ Shared<T> shared;
  if (threadIdx.x == 0) {
    // The last ticket sets the counter back to zero, for the next panel.
    const int ticket = atomicInc(&reinterpret_cast<Counter*>(batch.work)->value, gridDim.x - 1);
    const int count = static_cast<int>(batch.count);
    shared.place = PlaceOf(ticket % count, first_tile + ticket / count, batch.order);
  }
  __syncthreads();
  Tile<T>(batch, shared).Run(first, last);
}

}  // namespace

int64_t WorkBytes(int64_t count, int order) {
  return (1 + count * (BandCount(order) + 1)) * sizeof(Counter);
}

template <typename T>
cudaError_t LaunchPanel(cudaStream_t queue, const Batch<T>& batch, int first, int last) {
  const int n = batch.order;
  Batch<T> panel = batch;
  if (first > 0) panel.input = {batch.factors, static_cast<int64_t>(n) * n, 1, n};
  const int first_tile = TilesBefore(first, n);
  const int tiles = TilesBefore(first == 0 ? n : last, n) - first_tile;
  return Launch<CholeskyKernel<T>>({batch.count * tiles, kThreads}, queue, panel, first, last,
                                   first_tile);
}

template cudaError_t LaunchPanel(cudaStream_t, const Batch<float>&, int, int);
template cudaError_t LaunchPanel(cudaStream_t, const Batch<double>&, int, int);

}  // namespace linalgd::core::kernels::cholesky
