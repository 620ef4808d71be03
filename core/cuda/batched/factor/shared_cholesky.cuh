// Left-looking Cholesky whose working part of L stays in shared memory, in squares of 8 x 8. A
// block is one warp, which owns a matrix. It brings a panel of 8 columns up to date, with two
// elements of each square in a thread, and then eliminates with rows in registers, while the next
// panel is on its way.
//
// Bound by memory, and where few matrices fit, by the chain of square roots.
#pragma once

#include "core/cuda/batched/steps.cuh"

namespace linalgd::core::batched {

// For orders from kN - 7 to kN, a multiple of 8. Takes any strides. Writes column-major factors.
template <typename T, int kN>
class SharedCholesky {
 public:
  using Args = FactorArgs;

  static __forceinline__ void Run(const Args& args) {
    Verdict verdict;
    LoadPanel(args, 0);
#pragma unroll 1
    for (int panel = 0; panel < kBands; ++panel) {
      AwaitCopies();
      int band = panel;
#pragma unroll 1
      for (; band + 2 < kBands; band += 4) Update<4>(band, panel, verdict);
      if (band < kBands) Update<2>(band, panel, verdict);
      __syncwarp();
      WithConstant<DivideUp(kN, kWarpSize)>(
          DivideUp(kN - panel * kSide, kWarpSize),
          [&](auto slots) { FactorPanel<slots.value>(args, panel, verdict); });
    }
    verdict.Share<kWarpSize>();
    if (Lane() == 0) args.info[blockIdx.x] = verdict.info();
  }

 private:
  static constexpr int kSide = 8;
  static constexpr int kBands = kN / kSide;
  static constexpr int kHalf = DivideUp(kBands, 2);
  static constexpr int kWidth = Pack<T>::kWidth;
  static constexpr int kRowPacks = kSide / kWidth;

  using Pair = Pack<T, 2>;

  // The packs of a row are shuffled so that those of eight rows lie in different banks.
  struct Square {
    __forceinline__ Pack<T>& PackAt(int row, int pack) {
      return packs[row][pack ^ row * kRowPacks / kSide];
    }
    __forceinline__ T& At(int row, int column) {
      return PackAt(row, column / kWidth).at[column % kWidth];
    }
    // This lane's two elements.
    __forceinline__ Pair& Own() { return reinterpret_cast<Pair&>(At(Lane() / 4, 2 * Member<4>())); }

    __forceinline__ void ReadRow(int row, T* values) {
#pragma unroll
      for (int p = 0; p < kRowPacks; ++p) Unpack<kWidth>(&PackAt(row, p), values + p * kWidth);
    }
    __forceinline__ void WriteRow(int row, const T* values) {
#pragma unroll
      for (int p = 0; p < kRowPacks; ++p) Repack<kWidth>(values + p * kWidth, &PackAt(row, p));
    }

    Pack<T> packs[kSide][kRowPacks];
  };
  static_assert(sizeof(Square) * (kBands + kHalf * (kBands - kHalf)) ==
                SharedCholeskyBytes(sizeof(T), kN));

  static __forceinline__ Square& Incoming(int band) { return DynamicShared<Square>()[band]; }

  // A square of L is needed from its own panel until the panel of its band. So the lower left
  // quarter has room for all: the triangle above it leaves just before that quarter's squares
  // come, and the triangle to its right comes just after they leave.
  static __forceinline__ Square* Kept(int band, int panel) {
    Square* quarter = DynamicShared<Square>() + kBands;
    if (band < kHalf) return quarter + panel * kHalf + band;
    if (panel >= kHalf) return quarter + (panel - kHalf) * kHalf + band - kHalf;
    return quarter + (band - kHalf) * kHalf + panel;
  }

  // Starts to copy a panel from the input's lower triangle. The rest of its squares is zero.
  static __forceinline__ void LoadPanel(const Args& args, int panel) {
    const int column = panel * kSide + Member<kSide>();
    const int top = Lane() / kSide;
    int row = panel * kSide + top;
    const T* source = static_cast<const T*>(args.a) + blockIdx.x * args.batch_stride +
                      row * args.row_stride + column * args.column_stride;
#pragma unroll 2
    for (int band = panel; band < kBands; ++band) {
#pragma unroll
      for (int i = 0; i < kSide; i += 4, row += 4, source += 4 * args.row_stride) {
        CopyAsync(&Incoming(band).At(top + i, Member<kSide>()), source,
                  row >= column && row < args.rows);
      }
    }
  }

  // Takes the earlier panels out of kCount incoming squares, or as many as there are.
  template <int kCount>
  static __forceinline__ void Update(int first_band, int panel, Verdict& verdict) {
    const auto band = [&](int i) { return min(first_band + i, kBands - 1); };
    Pair sums[kCount];
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      sums[i] = Incoming(band(i)).Own();
      verdict.RequireFinite(sums[i].at[0]);
      verdict.RequireFinite(sums[i].at[1]);
    }
#pragma unroll 1
    for (int first = 0; first < panel; first += kHalf) {
      // Within each half of L, the squares of a band are evenly spaced.
      const auto step = [&](int band) { return band < kHalf || first > 0 ? kHalf : 1; };
      Square* right = Kept(panel, first);
      Square* left[kCount];
#pragma unroll
      for (int i = 0; i < kCount; ++i) left[i] = Kept(band(i), first);
#pragma unroll 2
      for (int k = min(panel - first, kHalf); k > 0; --k, right += step(panel)) {
        SubtractProducts(left, *right, sums);
#pragma unroll
        for (int i = 0; i < kCount; ++i) left[i] += step(band(i));
      }
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) Incoming(band(i)).Own() = sums[i];
  }

  // sums[i] -= left[i] right^T
  template <int kCount>
  static __forceinline__ void SubtractProducts(Square* (&left)[kCount], Square& right,
                                               Pair (&sums)[kCount]) {
    if constexpr (kHasMatrixUnit && sizeof(T) == 8) {
      // Both sides take the products in the same shuffled order.
      const Pair y = right.Own();
#pragma unroll
      for (int i = 0; i < kCount; i += 2) {
        const Pair top = left[i]->Own();
        const Pair bottom = left[i + 1]->Own();
        double c[4] = {sums[i].at[0], sums[i].at[1], sums[i + 1].at[0], sums[i + 1].at[1]};
        MultiplyAdd({top.at[0], bottom.at[0], top.at[1], bottom.at[1]}, {-y.at[0], -y.at[1]}, c);
        sums[i] = {c[0], c[1]};
        sums[i + 1] = {c[2], c[3]};
      }
    } else {
      T y[2][kSide];
      right.ReadRow(2 * Member<4>(), y[0]);
      right.ReadRow(2 * Member<4>() + 1, y[1]);
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        T x[kSide];
        left[i]->ReadRow(Lane() / 4, x);
#pragma unroll
        for (int j = 0; j < 2 * kSide; ++j) {
          sums[i].at[j % 2] = fma(-x[j / 2], y[j % 2][j / 2], sums[i].at[j % 2]);
        }
      }
    }
  }

  // Also computes some elements above the diagonal, none of which reaches L.
  template <int kSlots>
  static __forceinline__ void FactorPanel(const Args& args, int panel, Verdict& verdict) {
    const int n = args.rows;
    const int corner = panel * kSide;
    const auto band = [&](int r) { return panel + (r * kWarpSize + Lane()) / kSide; };
    T rows[kSlots][kSide];
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      Incoming(min(band(r), kBands - 1)).ReadRow(Member<kSide>(), rows[r]);
    }
    __syncwarp();
    LoadPanel(args, panel + 1);

    T* column = static_cast<T*>(args.packed) + static_cast<long long>(blockIdx.x) * n * n +
                (corner * (n + 1) + Lane());
#pragma unroll
    for (int k = 0; k < kSide; ++k, column += n) {
      if (kSlots == 1 && corner + k >= n) break;
      const Root<T> root(Broadcast<kWarpSize>(rows[0][k], k), corner + k, verdict);
#pragma unroll
      for (int r = 0; r < kSlots; ++r) {
        rows[r][k] = root.Scale(rows[r][k], r == 0 && Lane() == k);
        if (r < kSlots - 1 || corner + r * kWarpSize + Lane() < n)
          column[r * kWarpSize] = rows[r][k];
      }
      T mirrored[kSide];
#pragma unroll
      for (int j = k + 1; j < kSide; ++j) mirrored[j] = Broadcast<kWarpSize>(rows[0][k], j);
#pragma unroll
      for (int r = 0; r < kSlots; ++r) SubtractMultiple(rows[r][k], mirrored, rows[r], k + 1);
    }
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      if (band(r) > panel && band(r) < kBands) {
        Kept(band(r), panel)->WriteRow(Member<kSide>(), rows[r]);
      }
    }
  }
};

}  // namespace linalgd::core::batched
