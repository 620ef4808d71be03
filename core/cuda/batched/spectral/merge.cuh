// The second and last stage of eigh for few matrices: divide and conquer, which has no long serial
// chain. The band is cut at every joint, and neighbouring parts merge, all at once, until one is
// left. A block has 32 elements of each vector of one matrix, and kGroup threads have one value and
// its vector. The blocks of a matrix each find the same values. Bound by latency, and in the last
// merges by the arithmetic of one multiprocessor.
#pragma once

#include "core/cuda/batched/spectral/secular.cuh"
#include "core/cuda/batched/spectral/staged.cuh"

namespace linalgd::core::batched {

template <typename T, int kN, bool kVectors, int kGroup, int kWarps>
class StagedMerge {
 public:
  using Args = SpectralArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ Lines lines;
    const long long matrix = blockIdx.x / kStrips;
    const int first_element = blockIdx.x % kStrips * kStrip;
    const Stage<T, kN, false, kVectors> stage(args, matrix);
    const int j = Own();
    const bool real = j < kN;
    T* const vectors = static_cast<T*>(args.v) + (kVectors ? matrix * kN * kN + first_element : 0);
    const auto for_each_element = [&](auto visit) {
#pragma unroll
      for (int r = 0; r < kShare - 1; ++r) {
        const int i = r * kGroup + Member<kGroup>();
        if (real) visit(i, first_element + i < kN);
      }
    };
    for_each_element([&](int i, bool inside) { Vector(j)[i] = inside ? vectors[j * kN + i] : 0; });

    // The band is scaled to about 1, since the secular function has the inverse squares of gaps.
    const auto band = [&](int i) {
      return stage.band()[i] * Range<T>::PowerOfTwo(-Range<T>::kTop);
    };
    const T diagonal = real ? band(j) : 0;
    const T joint = j < kN - 1 ? band(kN + j) : 0;
    if (real) Vector(j)[kStrip + Member<kGroup>()] = 1;
    if (real && Leads()) {
      lines.values[j] = diagonal - fabs(joint) - (j > 0 ? fabs(band(kN + j - 1)) : 0);
      lines.joints[j] = joint;
    }
    const T norm = Team<kWarps * kWarpSize>::Gather(fmax(fabs(diagonal), fabs(joint)),
                                                    [](T x, T y) { return fmax(x, y); });
#pragma unroll 1
    for (int half = 1; half < kN; half *= 2) MergeAll(lines, half, norm);

    const int place = PlaceAmong(lines.values, 0, real ? kN : 0);
    if (real && Leads() && first_element == 0) {
      const T value =
          Shifted(lines.values[j] * Range<T>::PowerOfTwo(Range<T>::kTop), -stage.header().exponent);
      static_cast<T*>(args.values)[matrix * kN + place] = value;
      if (!IsFinite(value)) atomicExch(args.info + matrix, -1);
    }
    for_each_element([&](int i, bool inside) {
      if (inside) vectors[place * kN + i] = Vector(j)[i];
    });
  }

 private:
  static constexpr T kEpsilon = Range<T>::kEpsilon;
  static constexpr int kStrip = kVectors ? kWarpSize : 0;
  static constexpr int kStrips = kVectors ? DivideUp(kN, kWarpSize) : 1;
  // After its strip a vector has the first and the last element of its part's own eigenvector.
  static constexpr int kFirst = kStrip;
  static constexpr int kLast = kStrip + 1;
  static constexpr int kPitch = SpectralForm{kN, false, kVectors}.MergePitch(kGroup);
  static constexpr int kShare = kPitch / kGroup;
  static_assert(kGroup >= 2 && kN * kGroup <= kWarps * kWarpSize);

  // The terms of diag(poles) + rho z z^T, and the vector that each stands for.
  struct Terms {
    T poles[kN];
    T z[kN];
    int vectors[kN];
  };

  // Each merge has its own range of every array.
  struct Lines {
    T values[kN];
    T joints[kN];
    Terms sorted;
    // First the terms that need a root, and then those that are eigenpairs already.
    Terms kept;
    int kept_count[kN];
    SecularRoot<T> roots[kN];
    T exact_z[kN];
  };

  // Two parts, from `low` and from `middle`. The last merge may lack the second.
  struct Merge {
    __forceinline__ Merge(const Lines& lines, int first, int half)
        : low(first),
          middle(min(first + half, kN)),
          end(min(first + 2 * half, kN)),
          joint(lines.joints[middle - 1]) {}

    int low;
    int middle;
    int end;
    T joint;
  };

  static __forceinline__ int Own() { return threadIdx.x / kGroup; }
  static __forceinline__ bool Leads() { return Member<kGroup>() == 0; }
  static __forceinline__ T* Vector(int j) { return DynamicShared<T>() + j * kPitch; }

  // How many of the values from `low` up to `end` come before this group's.
  static __forceinline__ int PlaceAmong(const T* values, int low, int end) {
    const T own = values[min(Own(), kN - 1)];
    int place = 0;
#pragma unroll 4
    for (int i = low + Member<kGroup>(); i < end; i += kGroup) {
      place += values[i] < own || (values[i] == own && i < Own());
    }
    return Butterfly<1, kGroup>(place, [](int x, int y) { return x + y; });
  }

  // Merges the parts of order `half` in pairs.
  static __forceinline__ void MergeAll(Lines& lines, int half, T norm) {
    const int j = Own();
    const bool writes = j < kN && Leads();
    const Merge merge(lines, min(j, kN - 1) & -(2 * half), half);
    const int low = merge.low;
    const int place = low + PlaceAmong(lines.values, low, merge.end);
    if (writes) {
      T& at_joint = Vector(j)[j < merge.middle ? kLast : kFirst];
      lines.sorted.poles[place] = lines.values[j];
      lines.sorted.z[place] = j >= merge.middle && merge.joint < 0 ? -at_joint : at_joint;
      lines.sorted.vectors[place] = j;
      at_joint = 0;
    }
    __syncthreads();
#pragma unroll 1
    for (int first = Warp() * 2 * half; first < kN; first += kWarps * 2 * half) {
      Deflate(lines, Merge(lines, first, half), 2 * kEpsilon * norm);
    }
    __syncthreads();

    const int count = lines.kept_count[low];
    const T* const poles = lines.kept.poles + low;
    const bool has_root = j - low < count;
    const SecularEquation<T, kGroup> equation = {
        poles, lines.kept.z + low, count, fabs(merge.joint), kEpsilon * kEpsilon * kEpsilon * norm};
    const SecularRoot<T> root = equation.Solve(j - low);
    if (writes) {
      lines.roots[j] = root;
      lines.values[j] = has_root ? root.pole + root.offset : lines.kept.poles[j];
    }
    __syncthreads();

    // Gu and Eisenstat's step: the vectors are made from that z for which the roots are exact, and
    // so they are orthogonal however close the roots are.
    const int terms = has_root ? count : 0;
    T product = 1;
#pragma unroll 4
    for (int k = Member<kGroup>(); k < terms; k += kGroup) {
      const T pole = poles[j - low];
      product *= lines.roots[low + k].Above(pole) * Reciprocal(low + k == j ? 1 : poles[k] - pole);
    }
    product = Butterfly<1, kGroup>(product, [](T x, T y) { return x * y; });
    if (writes) lines.exact_z[j] = copysign(sqrt(product), lines.kept.z[j]);
    __syncthreads();

    T sums[kShare] = {};
    T squares = 0;
    const auto add = [&](int term, T weight) {
      const T* const vector = Vector(lines.kept.vectors[term]) + Member<kGroup>();
      squares = fma(weight, weight, squares);
#pragma unroll
      for (int r = 0; r < kShare; ++r) sums[r] = fma(weight, vector[r * kGroup], sums[r]);
    };
#pragma unroll 4
    for (int i = 0; i < terms; ++i) {
      add(low + i, lines.exact_z[low + i] * Reciprocal(root.Above(poles[i])));
    }
    if (!has_root && j < kN) add(j, 1);
    __syncthreads();
    const T scale = has_root ? ReciprocalRoot(squares) : 1;
#pragma unroll
    for (int r = 0; r < kShare; ++r) {
      if (j < kN) Vector(j)[r * kGroup + Member<kGroup>()] = sums[r] * scale;
    }
    __syncthreads();
  }

  // Sets aside each term whose z is negligible, or becomes so by a rotation with a pole close by.
  // The lanes of a warp all decide the same, and share the elements of the rotated vectors.
  static __forceinline__ void Deflate(Lines& lines, const Merge& merge, T tolerance) {
    struct Term {
      T pole;
      T z;
      int vector;
    };
    const auto put = [&](int at, const Term& term) {
      if (Lane() != 0) return;
      lines.kept.poles[at] = term.pole;
      lines.kept.z[at] = term.z;
      lines.kept.vectors[at] = term.vector;
    };
    int front = merge.low;
    int back = merge.end;
    Term held = {0, 0, -1};
#pragma unroll 2
    for (int i = merge.low; i < merge.end; ++i) {
      Term next = {lines.sorted.poles[i], lines.sorted.z[i], lines.sorted.vectors[i]};
      if (fabs(merge.joint * next.z) <= tolerance) {
        put(--back, next);
        continue;
      }
      const T gap = next.pole - held.pole;
      const T squares = fma(held.z, held.z, next.z * next.z);
      if (held.vector >= 0 && fabs(gap * held.z * next.z) <= tolerance * squares) {
        const T scale = ReciprocalRoot(squares);
        const T c = next.z * scale;
        const T s = held.z * scale;
        for (int e = Lane(); e <= kLast; e += kWarpSize) {
          const T x = Vector(held.vector)[e];
          const T y = Vector(next.vector)[e];
          Vector(held.vector)[e] = fma(c, x, -s * y);
          Vector(next.vector)[e] = fma(s, x, c * y);
        }
        const T shift = gap * s * s;
        put(--back, {held.pole + shift, 0, held.vector});
        next = {fmax(next.pole - shift, held.pole), squares * scale, next.vector};
      } else if (held.vector >= 0) {
        put(front++, held);
      }
      held = next;
    }
    if (held.vector >= 0) put(front++, held);
    if (Lane() == 0) lines.kept_count[merge.low] = front - merge.low;
  }
};

}  // namespace linalgd::core::batched
