// Eigh or SVD of small matrices in one kernel, in shared memory. A group of threads reduces each
// matrix and rotates its vectors. In between, one warp sweeps the bands of the whole block, a lane
// to each. Bound by the latency of the sweeps, for as many matrices as shared memory holds.
#pragma once

#include "core/cuda/batched/spectral/iteration.cuh"

namespace linalgd::core::batched {

template <typename T, int kN, bool kSvd, bool kVectors, int kGroup, int kWarps>
class FusedSpectral {
 public:
  using Args = SpectralArgs;

  static __forceinline__ void Run(const Args& args) {
    const long long first = static_cast<long long>(blockIdx.x) * kMatrices;
    const int count = min(args.count - first, static_cast<long long>(kMatrices));
    const int own = threadIdx.x / kGroup;
    LoadMatrices<kN, !kSvd, kThreads>(static_cast<const T*>(args.a) + first * kN * kN, count, V(0),
                                      kMatrixPitch);
    // A group past the end of the batch works on zeros.
    if (own >= count) {
      for (int i = Member<kGroup>(); i < kN * kPitch; i += kGroup) V(own)[i] = 0;
    }
    Team<kGroup>::Sync();
    const Scaling scaling = Steps::Normalize(V(own));
    Reduce(own);
    const int unconverged = Iterate(own);

    // The joints' place now takes the sorted values, and that of the rotations their order.
    const Band<T, kStride> band = BandOf(own);
    unsigned overflowed = !scaling.finite;
    Steps::ForEachOwn(0, [&](int j) {
      const int place = PlaceOf<kN, kSvd>(band.d, j);
      const T value = Shifted(kSvd ? fabs(band.d[j]) : band.d[j], -scaling.exponent);
      overflowed |= !IsFinite(value);
      band.e[place] = value;
      Scratch(own)[place] = j;
    });
    overflowed = GroupMax<kGroup>(overflowed);
    if (own < count && Member<kGroup>() == 0)
      args.info[first + own] = overflowed ? -1 : unconverged;
    __syncthreads();
    Store(args, first, count);
  }

 private:
  using Steps = Reduction<T, kN, kGroup>;

  static constexpr SpectralForm kForm = {kN, kSvd, kVectors};
  static constexpr int kBases = kForm.bases();
  static constexpr int kThreads = kWarps * kWarpSize;
  static constexpr int kMatrices = kThreads / kGroup;
  static constexpr int kPitch = kForm.pitch();
  static constexpr int kMatrixPitch = kForm.MatrixPitch(kGroup);
  static constexpr int kMostRotations = kForm.MostRotations();
  // The matrices' bands and rotations are interleaved.
  static constexpr int kStride = kMatrices | 1;
  static_assert(kMatrices <= kWarpSize);

  // Holds the matrix at first.
  static __forceinline__ T* V(int matrix) { return DynamicShared<T>() + matrix * kMatrixPitch; }
  static __forceinline__ T* U(int matrix) { return V(matrix) + (kN + 1) * kPitch; }
  static __forceinline__ T* Lines(int line) {
    return DynamicShared<T>() + (kMatrices * kMatrixPitch + 1) / 2 * 2 + line * kN * kStride;
  }
  static __forceinline__ Band<T, kStride> BandOf(int matrix) {
    return {{Lines(0) + matrix}, {Lines(1) + matrix}};
  }
  static __forceinline__ Strided<Rotation<T>, kStride> Rotations(int matrix, int basis) {
    return {reinterpret_cast<Rotation<T>*>(Lines(2 + 2 * basis)) + matrix};
  }
  // In the place of the matrix's own rotations.
  static __forceinline__ Strided<T, 2 * kStride> Scratch(int matrix) {
    return {Lines(2) + 2 * matrix};
  }

  static __forceinline__ void Reduce(int own) {
    const Band<T, kStride> band = BandOf(own);
    if constexpr (kSvd) {
      Steps::Bidiagonalize(V(own), band);
    } else {
      Steps::Tridiagonalize(V(own), band, Scratch(own));
    }
    if constexpr (kBases == 2) {
      Steps::ForEachOwn(0, [&](int i) {
#pragma unroll 4
        for (int t = 0; t <= i; ++t) U(own)[(t - 1) * kPitch + i] = V(own)[i * kPitch + t];
      });
      Team<kGroup>::Sync();
      Steps::template FormBasis<0>(U(own), band.d);
    }
    if constexpr (kBases > 0) Steps::template FormBasis<1>(V(own), band.e);
  }

  static __forceinline__ void RotateVectors(int own, Block block) {
    constexpr int kCount = DivideUp(kN, kGroup);
    constexpr int kBatch = kN <= 8 ? 1 : kCount > 2 ? 2 : 4;
    const bool with_last = (kCount - 1) * kGroup + Member<kGroup>() < kN;
#pragma unroll
    for (int basis = 0; basis < kBases; ++basis) {
      Rotate<kPitch, kCount, kGroup, kBatch>((basis == 0 ? V(own) : U(own)) + Member<kGroup>(),
                                             block, Rotations(own, basis), with_last);
    }
  }

  // Returns how many values of this thread's matrix may not have converged.
  static __forceinline__ int Iterate(int own) {
    __shared__ Block blocks[kMatrices];
    const int swept = Lane() % kMatrices;
    const bool sweeps = (kWarps == 1 || RotatedWarp<kWarps>() == 0) && Lane() < kMatrices;
    Iteration<T, kStride, kSvd> iteration(BandOf(swept), kN - 1);
    int budget = kMostRotations;
    // Sweeps once, unless the band has converged or the budget is spent.
    const auto advance = [&]() -> Block {
      const Block block = iteration.Deflate();
      if (block.high == 0 || budget <= 0) return {0, 0};
      budget -= block.high - block.low;
      iteration.Sweep(block, [&](int k, Rotation<T> v, Rotation<T> u) {
        if (kBases > 0) Rotations(swept, 0)[k] = v;
        if (kBases > 1) Rotations(swept, 1)[k] = u;
      });
      return block;
    };

    __syncthreads();
    if constexpr (kGroup == 1 || !kVectors) {
      while (sweeps) {
        const Block block = advance();
        if (block.high == 0) break;
        RotateVectors(own, block);
      }
    } else {
      while (true) {
        if (sweeps) blocks[swept] = advance();
        if (!__syncthreads_or(sweeps && blocks[swept].high > 0)) break;
        if (const Block block = blocks[own]; block.high > 0) RotateVectors(own, block);
        __syncthreads();
      }
    }
    if (sweeps) blocks[swept].high = iteration.high();
    __syncthreads();
    return blocks[own].high;
  }

  static __forceinline__ void Store(const Args& args, long long first, int count) {
    for (unsigned index = threadIdx.x; index < count * kN; index += kThreads) {
      static_cast<T*>(args.values)[first * kN + index] = BandOf(index / kN).e[index % kN];
    }
    if constexpr (kVectors) {
#pragma unroll 4
      for (unsigned index = threadIdx.x; index < count * kN * kN; index += kThreads) {
        const int matrix = index / (kN * kN);
        const int vector = Scratch(matrix)[index % (kN * kN) / kN];
        const int at = vector * kPitch + index % kN;
        static_cast<T*>(args.v)[first * kN * kN + index] = V(matrix)[at];
        if constexpr (kSvd) {
          const T x = U(matrix)[at];
          static_cast<T*>(args.u)[first * kN * kN + index] = BandOf(matrix).d[vector] < 0 ? -x : x;
        }
      }
    }
  }
};

}  // namespace linalgd::core::batched
