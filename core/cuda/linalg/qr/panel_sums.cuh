// Sums down the columns of a panel that lies in the registers of a block or a cluster. Every thread
// adds in the same order, so all get the same bits.
#pragma once

#include "core/cuda/linalg/qr/panel_tiles.cuh"
#include "core/cuda/runtime/machine.cuh"
#include "core/cuda/runtime/numbers.cuh"

namespace linalgd::core::kernels::qr {

inline constexpr int kMostBlocks = 16;
inline constexpr int kSharers = 4;  // The lanes of a row.
// The columns of a thread, and the rows across a warp. Those lie in neighbouring lanes.
inline constexpr int kSlots = kWidth / kSharers;

// For clusters of up to kBlocks blocks.
template <typename T, int kBlocks>
class PanelSums {
 public:
  // Each has two sets, for even and odd turns, so that a turn needs one barrier. The places of
  // warps and blocks that do not exist hold zeros.
  struct Shared {
    T of_warps[2][kWarps][kWarp];
    T heads[2][kWarp];
#if __CUDA_ARCH__ >= 900
    T of_blocks[2][kBlocks][kWarp];
    T first_heads[2][kWarp];
    ArrivalCounter arrivals[2];
#endif
  };

  struct Result {
    T sum;
    T head;
  };

  // Only a cluster needs `limit`.
  __device__ PanelSums(Shared& shared, int rank, int blocks, const WaitLimit* limit)
      : shared_(shared), limit_(limit), rank_(rank), blocks_(blocks) {}

  __device__ int rank() const { return rank_; }

  // These two come first, in this order. What lies between them hides their latency.
  __device__ void Open() {
    Clear(shared_.of_warps, blockDim.x / kWarp);
#if __CUDA_ARCH__ >= 900
    if (blocks_ == 1) return;
    Clear(shared_.of_blocks, blocks_);
    if (threadIdx.x < 2) shared_.arrivals[threadIdx.x].Initialize();
    ArriveInCluster();
#endif
  }
  __device__ void AwaitOthers() {
#if __CUDA_ARCH__ >= 900
    if (blocks_ > 1) WaitForCluster();
#endif
  }

  // Joins each slot of `values` over all rows, where zero must be neutral. The heads are the `row`
  // of the threads of the first block that say so. Lane i gets the results of its slot i % kSlots.
  template <typename Join>
  __device__ Result Combine(T (&values)[kSlots], const T (&row)[kSlots], bool is_head, Join join) {
    const int set = turn_ % 2;
    if (is_head) {
#pragma unroll
      for (int s = 0; s < kSlots; ++s) shared_.heads[set][Lane() / kSlots * kSlots + s] = row[s];
    }
#pragma unroll
    for (int half = kSlots / 2; half > 0; half /= 2) {
      const bool upper = (Lane() & half) != 0;
#pragma unroll
      for (int i = 0; i < kSlots / 2; ++i) {
        if (i >= half) break;
        const T given = upper ? values[i] : values[i + half];
        const T kept = upper ? values[i + half] : values[i];
        values[i] = join(kept, __shfl_xor_sync(~0u, given, half));
      }
    }
    shared_.of_warps[set][Warp()][Lane()] = values[0];
    __syncthreads();
    Result result = {Fold<kWarps>(shared_.of_warps[set], join), shared_.heads[set][Lane()]};
#if __CUDA_ARCH__ >= 900
    if constexpr (kBlocks > 1) {
      if (blocks_ > 1) result = Exchange(result, join);
    }
#endif
    ++turn_;
    return result;
  }

 private:
  template <int kCount>
  static __device__ void Clear(T (&sets)[2][kCount][kWarp], int first) {
#pragma unroll 1
    for (int i = first + Warp(); i < kCount; i += blockDim.x / kWarp) {
      sets[0][i][Lane()] = sets[1][i][Lane()] = 0;
    }
  }

  template <int kCount, typename Join>
  static __device__ T Fold(const T (*terms)[kWarp], Join join) {
    if constexpr (kCount == 1) {
      return terms[0][Lane()];
    } else {
      return join(Fold<kCount / 2>(terms, join), Fold<kCount / 2>(terms + kCount / 2, join));
    }
  }

#if __CUDA_ARCH__ >= 900
  // A block that sends for one turn has read all of the turn before, so two sets are enough.
  template <typename Join>
  __device__ Result Exchange(Result own, Join join) {
    const int set = turn_ % 2;
    auto& of_blocks = shared_.of_blocks[set];
    T& head = shared_.first_heads[set][Lane()];
    ArrivalCounter& arrivals = shared_.arrivals[set];
    if (threadIdx.x == 0) arrivals.Expect((blocks_ + 1) * sizeof(of_blocks[0]));
#pragma unroll 1
    for (int to = Warp(); to < blocks_; to += blockDim.x / kWarp) {
      arrivals.Send(ToBits(own.sum), reinterpret_cast<Bits<T>*>(&of_blocks[rank_][Lane()]), to);
      if (rank_ == 0) arrivals.Send(ToBits(own.head), reinterpret_cast<Bits<T>*>(&head), to);
    }
    if (!arrivals.Wait(turn_ / 2 % 2, *limit_)) ExitThread();
    return {blocks_ <= 4 ? Fold<4>(of_blocks, join) : Fold<kBlocks>(of_blocks, join), head};
  }
#endif

  Shared& shared_;
  const WaitLimit* const limit_;
  const int rank_;
  const int blocks_;
  unsigned turn_ = 0;
};

}  // namespace linalgd::core::kernels::qr
