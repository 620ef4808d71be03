// LU of a tall panel that stays in the registers of one thread-block cluster. A thread owns a few
// rows, which do not move until they are stored. In each step the warps, and then the blocks, offer
// their best row whole, so the pivot and its row reach everyone in a single exchange. Bound by the
// latency of that exchange.
#include <algorithm>

#include "core/cuda/batched/reciprocals.cuh"
#include "core/cuda/linalg/lu/lu_panel.h"
#include "core/cuda/runtime/indexer.h"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"
#include "core/cuda/runtime/numbers.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kWarp = 32;
constexpr int kMostThreads = 256;
constexpr int kMostBlocks = 16;

#if __CUDA_ARCH__ >= 900

constexpr int kMostWarps = kMostThreads / kWarp;
// The steps of this many columns are unrolled. Then the registers rotate, and the code repeats.
constexpr int kChunk = 8;
constexpr unsigned kNoRow = UINT32_MAX;

// The lane with the largest key, and among those the lowest `order`.
template <typename Key>
__device__ int BestLane(Key key, unsigned order) {
  const unsigned high = key >> (8 * sizeof(Key) - 32);
  bool best = high == __reduce_max_sync(~0u, high);
  unsigned lanes = __ballot_sync(~0u, best);
  if ((lanes & (lanes - 1)) != 0) {
    const unsigned low = best ? key : 0;
    best &= low == __reduce_max_sync(~0u, low);
    lanes = __ballot_sync(~0u, order == __reduce_min_sync(~0u, best ? order : kNoRow));
  }
  return 31 - __clz(lanes);
}

// A candidate for the pivot. Keys are ordered as sizes, with NaN on top, and 0 stands for no row.
template <typename T, int kWidth>
struct alignas(16) Offer {
  Bits<T> key;
  unsigned row;
  alignas(16) T values[kWidth];
};

// The index of the best of `count` offers, which are in the order of their rows.
template <typename T, int kWidth>
__device__ int BestOffer(const Offer<T, kWidth>* offers, int count) {
  const int lane = threadIdx.x % kWarp;
  return BestLane(lane < count ? offers[lane].key : 0, lane);
}

template <typename T, int kWidth, int kRows>
class Panel {
 public:
  static constexpr int kChunks = kWidth / kChunk;
  using Row = Offer<T, kWidth>;

  // Each has two sets, for even and odd steps, so that a step needs one barrier.
  struct Shared {
    Row of_warps[2][kMostWarps];
    Row of_blocks[2][kMostBlocks];
    ArrivalCounter arrivals[2];
    T turntables[kMostWarps][kWarp][kChunk + 1];
  };

  __device__ Panel(Shared& shared, T* corner, int pitch, int height, int blocks,
                   const WaitLimit& limit)
      : shared_(shared),
        limit_(limit),
        corner_(corner),
        pitch_(pitch),
        height_(height),
        blocks_(blocks),
        rank_(blockIdx.x % blocks),
        first_row_((rank_ * blockDim.x + warp() * kWarp) * kRows) {}

  __device__ void Run(RowMoves& moves) {
    if (blocks_ > 1) {
      if (threadIdx.x < 2) shared_.arrivals[threadIdx.x].Initialize();
      ArriveInCluster();
    }
    FollowPreviousKernel();
    Load();
    if (blocks_ > 1) WaitForCluster();
#pragma unroll 1
    for (int chunk = 0; chunk < kChunks; ++chunk) {
#pragma unroll
      for (int j = 0; j < kChunk; ++j) {
        const int step = chunk * kChunk + j;
        if (step >= height_) break;
        const Row& pivot = FindPivot(j, kChunks - chunk);
        if (lane() == step) source_ = pivot.row;
        Eliminate(pivot, j, step, kChunks - chunk);
      }
      Rotate();
    }
    if (first_row_ == 0) PlaceDisplacedRows(moves);
    Store();
  }

 private:
  static __device__ int lane() { return threadIdx.x % kWarp; }
  static __device__ int warp() { return threadIdx.x / kWarp; }
  __device__ int RowOf(int r) const { return first_row_ + r * kWarp + lane(); }

  // Global memory is accessed with kChunk lanes along each row, and turned in shared memory.
  static __device__ int TurnedRow(int i) { return i * (kWarp / kChunk) + lane() / kChunk; }

  __device__ void Load() {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      places_[r] = RowOf(r) < height_ ? kUnplaced : kAbsent;
#pragma unroll
      for (int c = 0; c < kWidth; ++c) {
        const int row = first_row_ + r * kWarp + TurnedRow(c % kChunk);
        const int column = c / kChunk * kChunk + lane() % kChunk;
        a_[r][c] = row < height_ && column < height_ ? corner_[row * pitch_ + column] : 0;
      }
    }
    auto& table = shared_.turntables[warp()];
#pragma unroll
    for (int part = 0; part < kRows * kChunks; ++part) {
      T* const values = a_[part / kChunks] + part % kChunks * kChunk;
#pragma unroll
      for (int i = 0; i < kChunk; ++i) table[TurnedRow(i)][lane() % kChunk] = values[i];
      __syncwarp();
#pragma unroll
      for (int i = 0; i < kChunk; ++i) values[i] = table[lane()][i];
      __syncwarp();
    }
  }

  __device__ void Store() {
    auto& table = shared_.turntables[warp()];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int own = places_[r] == kUnplaced ? RowOf(r) : places_[r];
      int rows[kChunk];
#pragma unroll
      for (int i = 0; i < kChunk; ++i) rows[i] = __shfl_sync(~0u, own, TurnedRow(i));
#pragma unroll
      for (int left = 0; left < kWidth; left += kChunk) {
#pragma unroll
        for (int i = 0; i < kChunk; ++i) table[lane()][i] = a_[r][left + i];
        __syncwarp();
        const int column = left + lane() % kChunk;
#pragma unroll
        for (int i = 0; i < kChunk; ++i) {
          const T value = table[TurnedRow(i)][lane() % kChunk];
          if (rows[i] != kAbsent && column < height_) corner_[rows[i] * pitch_ + column] = value;
        }
        __syncwarp();
      }
    }
  }

  // The pivot's row for column `j` of the registers.
  __device__ const Row& FindPivot(int j, int live_chunks) {
    Bits<T> key = 0;
    unsigned row = kNoRow;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Bits<T> candidate = ToBits(a_[r][j]) << 1 | 1;
      if (places_[r] != kUnplaced || candidate <= key) continue;
      key = candidate;
      row = RowOf(r);
    }
    const bool offers = lane() == BestLane(key, row);
    Row* const of_warps = shared_.of_warps[j % 2];
    Row& own = of_warps[warp()];
    if (offers) {
      own.key = key;
      own.row = row;
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (!offers || (kRows > 1 && row != unsigned(RowOf(r)))) continue;
#pragma unroll
      for (int c = j / 2 * 2; c < kWidth; ++c) {
        if (c % kChunk == 0 && c / kChunk >= live_chunks) break;
        own.values[c] = a_[r][c];
      }
    }
    __syncthreads();
    const Row* const best = of_warps + BestOffer(of_warps, blockDim.x / kWarp);
    if (blocks_ == 1) return *best;

    Row* const of_blocks = shared_.of_blocks[j % 2];
    ArrivalCounter& arrivals = shared_.arrivals[j % 2];
    const int words = 1 + live_chunks * (kChunk * sizeof(T) / sizeof(uint4));
    if (threadIdx.x == 0) arrivals.Expect(blocks_ * words * sizeof(uint4));
    if (lane() < words) {
      const uint4 word = reinterpret_cast<const uint4*>(best)[lane()];
#pragma unroll 1
      for (int to = warp(); to < blocks_; to += blockDim.x / kWarp) {
        arrivals.Send(word, reinterpret_cast<uint4*>(of_blocks + rank_) + lane(), to);
      }
    }
    if (!arrivals.Wait(j / 2 % 2, limit_)) ExitThread();
    return of_blocks[BestOffer(of_blocks, blocks_)];
  }

  __device__ void Eliminate(const Row& pivot_row, int j, int step, int live_chunks) {
    const T pivot = pivot_row.values[j];
    const T reciprocal = Reciprocal(pivot);
    T multipliers[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (pivot_row.row == unsigned(RowOf(r))) places_[r] = step;
      // Exact where it can be, so that equal rows cancel.
      multipliers[r] = Quotient(a_[r][j], pivot, reciprocal);
      if (!HasSafeReciprocal(pivot)) multipliers[r] = CarefulQuotient(a_[r][j], pivot);
      if (places_[r] == kUnplaced) a_[r][j] = multipliers[r];
      // Subtracting nothing from the finished rows is cheaper than skipping them.
      if (places_[r] != kUnplaced) multipliers[r] = 0;
    }
#pragma unroll
    for (int c = j + 1; c < kWidth; ++c) {
      if (c % kChunk == 0 && c / kChunk >= live_chunks) break;
      const T above = pivot_row.values[c];
#pragma unroll
      for (int r = 0; r < kRows; ++r) a_[r][c] -= multipliers[r] * above;
    }
  }

  // Below a zero pivot there are only zeros.
  static __device__ __noinline__ T CarefulQuotient(T x, T pivot) {
    return pivot == 0 ? 0 : x / pivot;
  }

  __device__ void Rotate() {
#pragma unroll
    for (auto& row : a_) {
#pragma unroll
      for (int i = 0; i < kChunk; ++i) {
        const T finished = row[i];
#pragma unroll
        for (int c = i; c + kChunk < kWidth; c += kChunk) row[c] = row[c + kChunk];
        row[kWidth - kChunk + i] = finished;
      }
    }
  }

  // For the first warp. The rows of the square that were no pivots take, in order, the places of
  // the pivots that came from below it.
  __device__ void PlaceDisplacedRows(RowMoves& moves) {
    const int width = min(kWidth, height_);
    const bool displaced = lane() < width && places_[0] == kUnplaced;
    const bool vacates = lane() < width && source_ >= width;
    const unsigned before = (1u << lane()) - 1;
    const int displaced_rank = __popc(__ballot_sync(~0u, displaced) & before);
    const int vacancy_rank = __popc(__ballot_sync(~0u, vacates) & before);
    auto& table = reinterpret_cast<int (&)[2][kWarp]>(shared_.turntables[0]);
    if (displaced) table[0][displaced_rank] = lane();
    if (vacates) table[1][vacancy_rank] = source_;
    __syncwarp();
    if (displaced) places_[0] = table[1][displaced_rank];
    if (lane() == 0) moves.width = width;
    moves.sources[lane()] = source_;
    moves.refills[lane()] = vacates ? table[0][vacancy_rank] : -1;
    __syncwarp();
  }

  static constexpr int kUnplaced = -1;
  static constexpr int kAbsent = -2;

  Shared& shared_;
  const WaitLimit& limit_;
  T* const corner_;
  const int pitch_;
  const int height_;
  const int blocks_;
  const int rank_;
  const int first_row_;  // Of the warp.
  T a_[kRows][kWidth];
  int places_[kRows];  // Where each row ends up.
  int source_ = 0;     // The pivot's row in the step of this lane's number.
};

#endif

template <typename T, int kWidth, int kRows>
__global__ void __launch_bounds__(kMostThreads, 1)
    PanelKernel(const __grid_constant__ LuBatch<T> batch, int top, int blocks) {
#if __CUDA_ARCH__ >= 900
  __shared__ typename Panel<T, kWidth, kRows>::Shared shared;
  const int64_t matrix = blockIdx.x / blocks;
  const int n = batch.order;
  Panel<T, kWidth, kRows>(shared, batch.matrices + (matrix * n + top) * n + top, n, n - top, blocks,
                          batch.limit)
      .Run(batch.MovesOf(matrix, top));
#endif
}

// The shapes of a thread's share.
enum class Share { kOneRow, kTwoRows, kFourHalfRows, kNone };

// Narrow panels come in pairs, so that the wide ones start at multiples of their width.
Share ShareFor(int order, int top, int largest_cluster) {
  const int rows = order - top / kWidestPanel * kWidestPanel;
  const int64_t per_thread = CeilDiv(rows, kMostThreads * largest_cluster);
  if (per_thread == 1) return Share::kOneRow;
  if (per_thread <= 2) return Share::kTwoRows;
  return per_thread <= 4 ? Share::kFourHalfRows : Share::kNone;
}

template <typename T, int kWidth, int kRows>
cudaError_t LaunchShare(cudaStream_t queue, const LuBatch<T>& batch, int top, int largest_cluster) {
  const int warps = CeilDiv(batch.order - top, kWarp * kRows);
  // A lone block needs no exchange. Otherwise small blocks are quicker, if there is room for them.
  const int warps_wanted = warps * kWarp <= kMostThreads || batch.count > 4 ? 8 : 4;
  const int blocks = std::min<int>(CeilDiv(warps, warps_wanted), largest_cluster);
  const Grid grid = {.blocks = batch.count * blocks,
                     .threads = static_cast<int>(CeilDiv(warps, blocks)) * kWarp,
                     .cluster = blocks,
                     .early = true};
  return Launch<PanelKernel<T, kWidth, kRows>>(grid, queue, batch, top, blocks);
}

template <typename T>
int LargestClusterFor() {
  return std::min({LargestCluster<PanelKernel<T, kWidestPanel, 1>>(kMostThreads),
                   LargestCluster<PanelKernel<T, kWidestPanel, 2>>(kMostThreads),
                   LargestCluster<PanelKernel<T, kWidestPanel / 2, 4>>(kMostThreads)});
}

}  // namespace

int LargestPanelCluster() {
  return std::min({kMostBlocks, LargestClusterFor<float>(), LargestClusterFor<double>()});
}

int PanelWidth(int order, int top, int largest_cluster) {
  if (largest_cluster == 0) return 0;
  const Share share = ShareFor(order, top, largest_cluster);
  if (share == Share::kNone) return 0;
  return std::min(order - top, share == Share::kFourHalfRows ? kWidestPanel / 2 : kWidestPanel);
}

template <typename T>
cudaError_t LaunchLuPanel(cudaStream_t queue, const LuBatch<T>& batch, int top,
                          int largest_cluster) {
  switch (ShareFor(batch.order, top, largest_cluster)) {
    case Share::kOneRow:
      return LaunchShare<T, kWidestPanel, 1>(queue, batch, top, largest_cluster);
    case Share::kTwoRows:
      return LaunchShare<T, kWidestPanel, 2>(queue, batch, top, largest_cluster);
    default:
      return LaunchShare<T, kWidestPanel / 2, 4>(queue, batch, top, largest_cluster);
  }
}

template cudaError_t LaunchLuPanel(cudaStream_t, const LuBatch<float>&, int, int);
template cudaError_t LaunchLuPanel(cudaStream_t, const LuBatch<double>&, int, int);

}  // namespace linalgd::core::kernels
