// A whole solve for a few right-hand sides in one kernel. A block owns one row of tiles of one
// sweep. It subtracts the product of each tile with its unknowns as they arrive, solves with its
// diagonal tile, and posts its own unknowns. Bound by the latency of that chain, one link for each
// tile.
//
// An unknown is its own signal: the mailbox starts with all bits set, which no posted value has.
// Blocks take their rows from a counter in the order of the chain, so a block only ever waits for
// one that is running, however few fit on the GPU. Within a cluster, unknowns take a shortcut
// from one block's registers to the shared memory of the next ones.
#include "core/cuda/linalg/triangular/triangle_tiles.cuh"
#include "core/cuda/runtime/launch.cuh"
#include "core/cuda/runtime/machine.cuh"

namespace linalgd::core::kernels {
namespace {

// The right-hand sides of a block, if there is more than one. Its threads have an unknown for each.
constexpr int kNarrowGroup = kTileThreads / kTile;
// A wider group makes each link longer, but halves the reads, which bound this many blocks.
constexpr int kWideGroup = 2 * kNarrowGroup;
constexpr int kFewestBlocksToWiden = 1024;
constexpr int kCounterBytes = 256;
constexpr int kTilesAhead = 4;
constexpr int kCluster = 8;

// `bits` is an earlier look into the box. `links` is how far down the chain the reader is: those
// with time to spare poll less often.
template <typename T>
__device__ T Collect(const Bits<T>* box, Bits<T> bits, int links, const WaitLimit& limit) {
#pragma unroll 1
  for (int polls = 0; bits == ~Bits<T>{0} && polls < limit.polls; ++polls) {
    if (polls > 0 && links > 2 * kCluster) __nanosleep(400);
    bits = LoadRelaxed(box);
  }
  if (bits == ~Bits<T>{0}) limit.Report();
  return FromBits(bits);
}

template <typename T>
__device__ void Post(Bits<T>* box, T value) {
  const Bits<T> bits = ToBits(value);
  StoreRelaxed(box, bits == ~Bits<T>{0} ? bits >> 1 : bits);
}

// For the diagonal tile, four lanes share a row.
__device__ int OwnRow() { return threadIdx.x / kWarp * 8 + threadIdx.x % 8; }
__device__ int OwnQuarter() { return threadIdx.x % kWarp / 8; }

template <typename T>
__device__ T SumOfQuarters(T x) {
  x += __shfl_xor_sync(~0u, x, 8);
  return x + __shfl_xor_sync(~0u, x, 16);
}

// A quarter of a row: every fourth pair of its elements.
template <typename T>
struct QuarterRow {
  static constexpr int kPairs = kTile / 8;

  static __device__ int Column(int pair) { return 8 * pair + 2 * OwnQuarter(); }

  __device__ void Load(const SharedTile<T>& tile) {
#pragma unroll
    for (int i = 0; i < 2 * kPairs; ++i) values[i] = tile[OwnRow()][Column(i / 2) + i % 2];
  }

  __device__ void Store(SharedTile<T>& tile) const {
#pragma unroll
    for (int i = 0; i < 2 * kPairs; ++i) tile[OwnRow()][Column(i / 2) + i % 2] = values[i];
  }

  // The whole row times `vector`, in all four lanes.
  __device__ T Dot(const T* vector) const {
    T sums[4] = {};
#pragma unroll
    for (int pair = 0; pair < kPairs; ++pair) {
      const auto x = *reinterpret_cast<const Pack<T, 2>*>(vector + Column(pair));
      sums[2 * pair % 4] += values[2 * pair] * x.values[0];
      sums[2 * pair % 4 + 1] += values[2 * pair + 1] * x.values[1];
    }
    return SumOfQuarters((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }

  T values[2 * kPairs];
};

template <typename T>
__device__ void PrefetchTile(const Triangles<T>& triangle, int top, int left) {
  const bool row_major = triangle.matrices.column == 1;
  const int line = threadIdx.x / 4;
  const int along = threadIdx.x % 4 * (kTile / 4);
  const int i = top + (row_major ? line : along);
  const int j = left + (row_major ? along : line);
  if (i < triangle.order && j < triangle.order) {
    PrefetchToL2(triangle.matrices.data + i * triangle.matrices.row + j * triangle.matrices.column);
  }
}

template <typename T, int kGroup>
struct Workspace {
  // So many sides at a time fit in the place of the tile.
  static constexpr int kRound = kGroup < kNarrowGroup ? kGroup : kNarrowGroup;

  union {
    SharedTile<T> tile;
    T partial_sums[kRound][Patch<T>::kSpacing][kTile + 1];
  };
  alignas(16) T vectors[2][kGroup][kTile];
};

// What the blocks of a cluster tell each other, for one right-hand side. Lives in shared memory.
// Without clusters the size is 1.
template <typename T>
class Relay {
 public:
  // Takes the cluster's number from `counter`. For all threads.
  __device__ int Open(int size, int rank, int* counter, const WaitLimit& limit) {
    uint32_t ticket = 0;
    if (threadIdx.x == 0 && rank == 0) ticket = atomicAdd(counter, 1) + 1;
#if __CUDA_ARCH__ >= 900
    if (size > 1) {
      for (int i = 0; threadIdx.x == 0 && i < kCluster; ++i) {
        arrivals_[i].Initialize();
        arrivals_[i].Expect(i == kTicket ? sizeof(ticket) : sizeof(boxes_[0]));
      }
      ArriveInCluster();
      WaitForCluster();
      if (threadIdx.x == 0 && rank == 0) {
        for (int to = 0; to < size; ++to) arrivals_[kTicket].Send(ticket, &ticket_, to);
      }
      if (!arrivals_[kTicket].Wait(0, limit)) ExitThread();
      return ticket_;
    }
#endif
    if (threadIdx.x == 0) ticket_ = ticket;
    __syncthreads();
    return ticket_;
  }

  // Gives the unknown of this thread's row to the `count` blocks after this one.
  __device__ void Send(int rank, int count, T x) {
#if __CUDA_ARCH__ >= 900
    for (int i = OwnQuarter(); i < count; i += 4) {
      arrivals_[rank].Send(ToBits(x), reinterpret_cast<Bits<T>*>(&boxes_[rank][OwnRow()]),
                           rank + 1 + i);
    }
#endif
  }

  // The unknowns of block `from`, or NaN if they never come.
  __device__ const T* Receive(int from, const WaitLimit& limit) {
#if __CUDA_ARCH__ >= 900
    if (!arrivals_[from].Wait(0, limit)) boxes_[from][threadIdx.x % kTile] = FromBits(~Bits<T>{0});
#endif
    return boxes_[from];
  }

 private:
#if __CUDA_ARCH__ >= 900
  // The last block sends no unknowns, so its counter is free.
  static constexpr int kTicket = kCluster - 1;

  ArrivalCounter arrivals_[kCluster];
#endif
  T boxes_[kCluster - 1][kTile];
  uint32_t ticket_;
};

// x = tile^-1 rest, in the four lanes of each row.
template <typename T, int kGroup>
__device__ void SolveDiagonal(Workspace<T, kGroup>& shared, TileMethod method, bool lower,
                              const QuarterRow<T>& tile, const QuarterRow<T>& inverse,
                              const T (&rest)[kGroup], T (&x)[kGroup]) {
  const auto share = [&](int turn, const T(&values)[kGroup]) {
    if (OwnQuarter() == 0) {
      for (int c = 0; c < kGroup; ++c) shared.vectors[turn][c][OwnRow()] = values[c];
    }
    __syncthreads();
  };
  share(0, rest);
  if (method == TileMethod::kSubstitution) {
    tile.Store(shared.tile);
    __syncthreads();
    if (const int c = threadIdx.x / kWarp; c < kGroup) {
      T* const vector = shared.vectors[0][c];
      T column[2][1] = {{vector[RowOfLane(0, lower)]}, {vector[RowOfLane(1, lower)]}};
      SubstituteInWarp(shared.tile, lower, column);
      for (int half = 0; half < 2; ++half) vector[RowOfLane(half, lower)] = column[half][0];
    }
    __syncthreads();
    for (int c = 0; c < kGroup; ++c) x[c] = shared.vectors[0][c][OwnRow()];
    return;
  }
#pragma unroll
  for (int c = 0; c < kGroup; ++c) x[c] = inverse.Dot(shared.vectors[0][c]);
  if (method == TileMethod::kInverse) return;
  share(1, x);
  T residual[kGroup];
#pragma unroll
  for (int c = 0; c < kGroup; ++c) residual[c] = rest[c] - tile.Dot(shared.vectors[1][c]);
  share(0, residual);
#pragma unroll
  for (int c = 0; c < kGroup; ++c) x[c] += inverse.Dot(shared.vectors[0][c]);
}

template <typename T, int kGroup>
__global__ void __launch_bounds__(kTileThreads, 1)
    ChainKernel(const __grid_constant__ Chain<T> chain, const ChainSides<T> sides, std::byte* work,
                int cluster) {
  constexpr int kSide = Patch<T>::kSide;
  constexpr int kSpacing = Patch<T>::kSpacing;
  constexpr int kRound = Workspace<T, kGroup>::kRound;
  constexpr int kRounds = kGroup / kRound;
  __shared__ Workspace<T, kGroup> shared;
  __shared__ Relay<T> relay;
  const int rank = kGroup == 1 ? blockIdx.x % cluster : 0;
  const int ticket =
      relay.Open(cluster, rank, reinterpret_cast<int*>(work), chain.limit) * cluster + rank;

  const int order = chain.sweeps[0].triangle.order;
  const int tiles = (order + kTile - 1) / kTile;
  const int groups = (sides.columns + kGroup - 1) / kGroup;
  const int group = ticket % groups;
  const int pass = ticket / groups / tiles;
  const int step = ticket / groups % tiles;
  if (pass >= chain.sweep_count) return;
  const Sweep<T>& sweep = chain.sweeps[pass];
  const Triangles<T> triangle = sweep.triangle;
  const Matrices<const T>& a = triangle.matrices;
  const auto top_at = [&](int at) { return (triangle.lower ? at : tiles - 1 - at) * kTile; };
  const auto mailbox = [&](int of_pass, int top) {
    return reinterpret_cast<Bits<T>*>(work + kCounterBytes) +
           ((of_pass * groups + group) * tiles * kTile + top) * kGroup;
  };
  const int top = top_at(step);
  const int row = top + OwnRow();

  // Everything that does not depend on the chain is fetched first.
  Patch<T> patch(a.column == 1);
  patch.Load(a.data, PitchOf(a), top, top, order);
  const bool inverted = sweep.inverses.methods != nullptr;
  const TileMethod method =
      inverted ? sweep.inverses.methods[top / kTile] : TileMethod::kSubstitution;
  const Matrices<T>& z = sweep.inverses.tiles;
  Patch<T> inverse_patch(z.column == 1);
  inverse_patch.Load(z.data + top / kTile * z.batch, kTile, 0, 0, inverted ? kTile : 0);
  T rest[kGroup] = {};
  int64_t x_row = row;
  if (row < order) {
    const int64_t b_row = sides.b_rows != nullptr ? sides.b_rows[row] : row;
    if (sides.x_rows != nullptr) x_row = sides.x_rows[row];
    for (int c = 0; c < kGroup; ++c) {
      const int column = group * kGroup + c;
      if (pass == 0 && column < sides.columns) rest[c] = sides.b[b_row * sides.columns + column];
    }
  }
  for (int at = 0; at < min(step, kTilesAhead); ++at) PrefetchTile(triangle, top, top_at(at));
  QuarterRow<T> diagonal;
  QuarterRow<T> inverse;
  const auto spread = [&](Patch<T>& from, QuarterRow<T>& to) {
    from.Trim(triangle, top);
    from.Store(shared.tile);
    __syncthreads();
    to.Load(shared.tile);
    __syncthreads();
  };
  spread(patch, diagonal);
  spread(inverse_patch, inverse);

  const bool collects = threadIdx.x < kRound * kTile;
  using Looks = Bits<T>[kRounds];
  const auto look_into = [&](const Bits<T>* boxes, Looks& seen) {
#pragma unroll
    for (int i = 0; collects && i < kRounds; ++i) {
      seen[i] = LoadRelaxed(boxes + i * kTileThreads + threadIdx.x);
    }
  };
  const auto collect = [&](int turn, const Bits<T>* boxes, const Looks& seen, int links) {
#pragma unroll
    for (int i = 0; collects && i < kRounds; ++i) {
      shared.vectors[turn][i * kRound + threadIdx.x / kTile][threadIdx.x % kTile] =
          Collect<T>(boxes + i * kTileThreads + threadIdx.x, seen[i], links, chain.limit);
    }
    __syncthreads();
  };
  // Two tiles are in flight, each with a first look at its unknowns.
  Patch<T> next_patch(a.column == 1);
  Looks looks[2] = {};
  const auto fetch = [&](int at, Patch<T>& tile, Looks& seen) {
    if (at >= step) return;
    tile.Load(a.data, PitchOf(a), top, top_at(at), order);
    if (step - at > rank) look_into(mailbox(pass, top_at(at)), seen);
    if (at + kTilesAhead < step) PrefetchTile(triangle, top, top_at(at + kTilesAhead));
  };
  fetch(0, patch, looks[0]);
  fetch(1, next_patch, looks[1]);
  if (pass > 0) {
    Looks seen;
    look_into(mailbox(pass - 1, top), seen);
    collect(1, mailbox(pass - 1, top), seen, 2 * step + 1);
    for (int c = 0; c < kGroup; ++c) rest[c] = shared.vectors[1][c][OwnRow()];
  }

  T sums[kGroup][kSide] = {};
  const auto subtract = [&](int at, int turn, Patch<T>& tile) {
    const T* knowns = shared.vectors[turn][0];
    if (step - at <= rank) {
      knowns = relay.Receive(rank - (step - at), chain.limit);
    } else {
      collect(turn, mailbox(pass, top_at(at)), looks[turn], step - at);
    }
#pragma unroll
    for (int c = 0; c < kGroup; ++c) {
#pragma unroll
      for (int j = 0; j < kSide; ++j) {
        const T known = knowns[c * kTile + tile.column + j * kSpacing];
#pragma unroll
        for (int i = 0; i < kSide; ++i) sums[c][i] += tile.values[i][j] * known;
      }
    }
    fetch(at + 2, tile, looks[turn]);
  };
#pragma unroll 1
  for (int at = 0; at < step; at += 2) {
    subtract(at, 0, patch);
    if (at + 1 < step) subtract(at + 1, 1, next_patch);
  }
#pragma unroll
  for (int first = 0; first < kGroup; first += kRound) {
    if (first > 0) __syncthreads();
#pragma unroll
    for (int c = 0; c < kRound; ++c) {
#pragma unroll
      for (int i = 0; i < kSide; ++i) {
        shared.partial_sums[c][patch.column][patch.row + i * kSpacing] = sums[first + c][i];
      }
    }
    __syncthreads();
#pragma unroll
    for (int c = 0; c < kRound; ++c) {
      const auto part = [&](int i) {
        return shared.partial_sums[c][OwnQuarter() % 2 * 8 + OwnQuarter() / 2 * 4 + i][OwnRow()];
      };
      rest[first + c] -= SumOfQuarters((part(0) + part(1)) + (part(2) + part(3)));
    }
  }

  T x[kGroup];
  SolveDiagonal(shared, method, triangle.lower, diagonal, inverse, rest, x);
  if constexpr (kGroup == 1) relay.Send(rank, min(cluster - 1 - rank, tiles - 1 - step), x[0]);
#pragma unroll
  for (int c = 0; c < kGroup; ++c) {
    if (c % 4 != OwnQuarter()) continue;
    Post(mailbox(pass, top) + c * kTile + OwnRow(), x[c]);
    const int column = group * kGroup + c;
    if (pass == chain.sweep_count - 1 && row < order && column < sides.columns) {
      sides.x[x_row * sides.columns + column] = x[c];
    }
  }
}

template <typename T>
int GroupSize(const Chain<T>& chain, int columns) {
  if (columns <= kNarrowGroup) return columns == 1 ? 1 : kNarrowGroup;
  const int64_t blocks =
      CeilDiv(chain.sweeps[0].triangle.order, kTile) * CeilDiv(columns, kNarrowGroup);
  return blocks < kFewestBlocksToWiden ? kNarrowGroup : kWideGroup;
}

template <typename T>
int64_t BlockCount(const Chain<T>& chain, int columns) {
  return chain.sweep_count * CeilDiv(chain.sweeps[0].triangle.order, kTile) *
         CeilDiv(columns, GroupSize(chain, columns));
}

}  // namespace

template <typename T>
int64_t ChainWorkBytes(const Chain<T>& chain, int columns) {
  return kCounterBytes + BlockCount(chain, columns) * GroupSize(chain, columns) * kTile * sizeof(T);
}

template <typename T>
cudaError_t LaunchChainSolve(cudaStream_t queue, const Chain<T>& chain, const ChainSides<T>& sides,
                             std::byte* work, int largest_cluster) {
  // Empties the mailbox, and sets the counter to -1.
  const cudaError_t error =
      cudaMemsetAsync(work, 0xff, ChainWorkBytes(chain, sides.columns), queue);
  if (error != cudaSuccess) return error;
  const int64_t blocks = BlockCount(chain, sides.columns);
  const int group = GroupSize(chain, sides.columns);
  if (group == kWideGroup) {
    return Launch<ChainKernel<T, kWideGroup>>({blocks, kTileThreads}, queue, chain, sides, work, 1);
  }
  if (group == kNarrowGroup) {
    return Launch<ChainKernel<T, kNarrowGroup>>({blocks, kTileThreads}, queue, chain, sides, work,
                                                1);
  }
  const int cluster = largest_cluster >= kCluster ? kCluster : 1;
  const Grid grid = {CeilDiv(blocks, cluster) * cluster, kTileThreads, cluster};
  return Launch<ChainKernel<T, 1>>(grid, queue, chain, sides, work, cluster);
}

template int64_t ChainWorkBytes(const Chain<float>&, int);
template int64_t ChainWorkBytes(const Chain<double>&, int);
template cudaError_t LaunchChainSolve(cudaStream_t, const Chain<float>&, const ChainSides<float>&,
                                      std::byte*, int);
template cudaError_t LaunchChainSolve(cudaStream_t, const Chain<double>&, const ChainSides<double>&,
                                      std::byte*, int);

}  // namespace linalgd::core::kernels
