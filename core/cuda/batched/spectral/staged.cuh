// Eigh or SVD in three kernels, for orders at which shared memory holds too few matrices to hide
// the latency of their sweeps. The first reduces, with a block for each matrix. Then come rounds:
// the second sweeps all bands at once, a lane to each, until its lists of rotations are full, and
// the third applies those, with a warp for 32 elements of each vector. The first and the third are
// bound by the bandwidth of shared memory.
#pragma once

#include "core/cuda/batched/spectral/iteration.cuh"

namespace linalgd::core::batched {

// One matrix's part of the workspace.
template <typename T, int kN, bool kSvd, bool kVectors>
class Stage {
 public:
  static constexpr SpectralForm kForm = {kN, kSvd, kVectors};
  static constexpr int kBases = kForm.bases();

  struct Header {
    int exponent;  // Of the scaling.
    short high;    // As Iteration's; -1 once the results are out.
    bool due;      // Whether this round's rotations are the last.
  };
  static_assert(sizeof(Header) <= 2 * sizeof(T));

  __forceinline__ Stage(const SpectralArgs& args, long long matrix)
      : first_(static_cast<T*>(args.work) +
               matrix * SpectralForm{kN, kSvd, kVectors}.WorkElements(args.capacity)),
        capacity_(args.capacity) {}

  __forceinline__ Header& header() const { return *reinterpret_cast<Header*>(first_); }
  // d, and then e.
  __forceinline__ T* band() const { return first_ + 2; }
  // For each sweep its block, as a pair of numbers, and then its rotations. A block of (0, 0) ends
  // it.
  __forceinline__ Rotation<T>* List(int basis) const {
    return reinterpret_cast<Rotation<T>*>(band() + 2 * kN) + basis * capacity_;
  }

 private:
  T* const first_;
  const int capacity_;
};

template <typename T, int kN, bool kSvd, bool kVectors, int kWarps>
class StagedReduce {
 public:
  using Args = SpectralArgs;

  static __forceinline__ void Run(const Args& args) {
    const long long offset = static_cast<long long>(blockIdx.x) * kN * kN;
    T* const a = DynamicShared<T>() + kPitch;
    T* const lines = a + kN * kPitch;
    const Band<T, 1> band = {{lines}, {lines + kN}};
    if (threadIdx.x == 0) band.e[kN - 1] = 0;
    LoadMatrices<kN, !kSvd, kThreads>(static_cast<const T*>(args.a) + offset, 1, a, 0);
    const Scaling scaling = Steps::Normalize(a);
    if constexpr (kSvd) {
      Steps::Bidiagonalize(a, band);
    } else {
      Steps::Tridiagonalize(a, band, Strided<T, 1>{lines + 2 * kN});
    }
    const Stage<T, kN, kSvd, kVectors> stage(args, blockIdx.x);
    for (int i = threadIdx.x; i < 2 * kN; i += kThreads) stage.band()[i] = lines[i];
    if (threadIdx.x == 0) {
      stage.header() = {scaling.exponent, kN - 1, false};
      args.info[blockIdx.x] = scaling.finite ? 0 : -1;
    }

    if constexpr (kVectors) {
      T* const u = static_cast<T*>(args.u) + offset;
      T* const v = static_cast<T*>(args.v) + offset;
      // The left reflectors wait in U's place, and each thread fetches back what it put there.
      if constexpr (kSvd) ForEach([&](int at, int i, int j) { u[at] = a[j * kPitch + i]; });
      Steps::template FormBasis<1>(a, band.e);
      ForEach([&](int at, int i, int j) { v[at] = a[i * kPitch + j]; });
      if constexpr (kSvd) {
        ForEach([&](int at, int i, int j) { a[(i - 1) * kPitch + j] = u[at]; });
        Steps::template FormBasis<0>(a, band.d);
        ForEach([&](int at, int i, int j) { u[at] = a[i * kPitch + j]; });
      }
    }
  }

 private:
  static constexpr int kThreads = kWarps * kWarpSize;
  using Steps = Reduction<T, kN, kThreads>;
  static constexpr int kPitch = Steps::kPitch;

  template <typename Visit>
  static __forceinline__ void ForEach(Visit visit) {
#pragma unroll 8
    for (unsigned at = threadIdx.x; at < kN * kN; at += kThreads) visit(at, at / kN, at % kN);
    __syncthreads();
  }
};

// A block is one warp, of which kMatrices lanes sweep.
template <typename T, int kN, bool kSvd, bool kVectors, int kMatrices>
class StagedSweep {
 public:
  using Args = SpectralArgs;

  static __forceinline__ void Run(const Args& args) {
    constexpr int kStride = kMatrices | 1;
    __shared__ T bands[2 * kN * kStride];
    const long long first = static_cast<long long>(blockIdx.x) * kMatrices;
    const int count = min(args.count - first, static_cast<long long>(kMatrices));
    const Own stage(args, first + min(Lane(), count - 1));
    auto& header = stage.header();
    if (Lane() < count && header.due) header = {0, -1, false};
    const bool sweeps = Lane() < count && header.high >= 0;
    if (!__syncthreads_or(sweeps)) return;

    const auto for_each = [&](auto visit) {
#pragma unroll 8
      for (int index = Lane(); index < count * 2 * kN; index += kWarpSize) {
        const int matrix = index / (2 * kN);
        const int i = index % (2 * kN);
        visit(bands[i * kStride + matrix], Own(args, first + matrix).band()[i]);
      }
    };
    for_each([](T& here, const T& there) { CopyAsync(&here, &there); });
    AwaitCopies();
    if (sweeps) {
      Iteration<T, kStride, kSvd> iteration({{bands + Lane()}, {bands + kN * kStride + Lane()}},
                                            header.high);
      const auto list = [&](int at, Rotation<T> v, Rotation<T> u) {
        if (Own::kBases > 0) stage.List(0)[at] = v;
        if (Own::kBases > 1) stage.List(1)[at] = u;
      };
      int used = 0;
      for (Block block = iteration.Deflate(); block.high > 0 && used + kN < args.capacity;
           block = iteration.Deflate()) {
        const Rotation<T> ends = {static_cast<T>(block.low), static_cast<T>(block.high)};
        list(used, ends, ends);
        const int base = used + 1 - block.low;
        iteration.Sweep(block, [&](int k, Rotation<T> v, Rotation<T> u) { list(base + k, v, u); });
        used = base + block.high;
      }
      list(used, {}, {});
      header.high = iteration.high();
      header.due = iteration.high() == 0 || args.last_round;
      if (header.due && iteration.high() > 0) args.info[first + Lane()] = iteration.high();
    }
    __syncwarp();
    for_each([](const T& here, T& there) { there = here; });
  }

 private:
  using Own = Stage<T, kN, kSvd, kVectors>;
};

// A block is one warp. After a matrix's last rotations it also sorts.
template <typename T, int kN, bool kSvd, bool kVectors>
class StagedRotate {
 public:
  using Args = SpectralArgs;

  static __forceinline__ void Run(const Args& args) {
    const long long matrix = blockIdx.x / kBlocks;
    const int basis = blockIdx.x % kBlocks / kStrips;
    const int element = blockIdx.x % kStrips * kWarpSize + Lane();
    const Own stage(args, matrix);
    const auto header = stage.header();
    if (header.high < 0) return;

    // Padded, since the compiler reads it 16 bytes at a time while `places` is written.
    __shared__ T values[DivideUp(kN, 4) * 4];
    __shared__ unsigned char places[kN];
    for (int j = Lane(); j < kN; j += kWarpSize) values[j] = stage.band()[j];
    __syncwarp();
    for (int j = Lane(); j < kN; j += kWarpSize) {
      places[j] = header.due ? PlaceOf<kN, kSvd>(values, j) : j;
      if (!header.due || blockIdx.x % kBlocks != 0) continue;
      const T value = Shifted(kSvd ? fabs(values[j]) : values[j], -header.exponent);
      static_cast<T*>(args.values)[matrix * kN + places[j]] = value;
      if (!IsFinite(value)) atomicExch(args.info + matrix, -1);
    }

    if constexpr (kVectors) {
      T* const vectors = static_cast<T*>(basis == 0 ? args.v : args.u) + matrix * kN * kN + element;
      T* const z = DynamicShared<T>() + Lane();
#pragma unroll 8
      for (int j = 0; j < kN; ++j) CopyAsync(z + j * kWarpSize, vectors + j * kN, element < kN);
      ApplyList(z, stage.List(basis), args.capacity);
      if (element >= kN) return;
#pragma unroll 8
      for (int j = 0; j < kN; ++j) {
        const bool flips = header.due && basis == 1 && values[j] < 0;
        vectors[places[j] * kN] = flips ? -z[j * kWarpSize] : z[j * kWarpSize];
      }
    }
  }

 private:
  using Own = Stage<T, kN, kSvd, kVectors>;

  static constexpr int kStrips = DivideUp(kN, kWarpSize);
  static constexpr int kBlocks = kVectors ? Own::kBases * kStrips : 1;

  // While one sweep is applied, the next is fetched.
  static __forceinline__ void ApplyList(T* z, const Rotation<T>* list, int capacity) {
    __shared__ Rotation<T> sweeps[2][kN];
    const auto fetch = [&](int turn, int from) {
      for (int i = Lane(); i < kN; i += kWarpSize) {
        CopyAsync(&sweeps[turn][i], list + from + i, from + i < capacity);
      }
    };
    fetch(0, 0);
    for (int turn = 0, at = 0; at < capacity; turn ^= 1) {
      AwaitCopies();
      const Block block = {static_cast<int>(sweeps[turn][0].c),
                           static_cast<int>(sweeps[turn][0].s)};
      if (block.high == 0) return;
      at += 1 + block.high - block.low;
      fetch(turn ^ 1, at);
      Rotate<kWarpSize, 1, 0, 8>(z, block, sweeps[turn] + 1 - block.low);
    }
  }
};

}  // namespace linalgd::core::batched
