// LU of matrices of up to 32 kWarps rows, in Crout's order. A block owns a matrix. For each panel
// of 32 columns, a warp brings one tile of it up to date and a thread then eliminates in one row of
// that, in registers; the 32 rows of U to its right follow, a tile per warp and a column per
// thread.
//
// Crout's order reads each element of the input once, wherever pivoting has put its row, so only L
// is ever exchanged and no workspace is needed. Bound by the chain of pivot searches, each with one
// barrier, and from about n = 256 by the products.
#pragma once

#include "core/cuda/batched/steps.cuh"
#include "core/cuda/batched/tile.cuh"

namespace linalgd::core::batched {

// Takes any strides. Writes row-major factors.
template <typename T, int kWarps>
class TiledLu {
 public:
  using Args = FactorArgs;

  static __forceinline__ void Run(const Args& args) {
    __shared__ Shared shared;
    TiledLu(args, shared).Factor();
  }

 private:
  using Key = typename Limits<T>::Key;

  // A warp's best row for the next pivot, from the pivot's column on.
  struct Offer {
    Pack<T> row[kTileSize / Pack<T>::kWidth];
    Key key;  // 0 if the warp has no row left.
    int position;
  };

  struct Shared {
    Offer offers[2][kWarps];  // Steps take turns, so that one barrier each is enough.
    int permutation[kWarps * kTileSize];
    int pivot_origins[kTileSize];  // Where the panel's pivot rows were when it began.
    int top_positions[kTileSize];  // Where the panel's first 32 rows have gone.
  };

  // A thread's row of the panel, from the step's column on.
  struct PanelRow {
    T a[kTileSize];
    int position;  // Negative if the thread has no row.
    bool candidate;
  };

  __forceinline__ TiledLu(const Args& args, Shared& shared)
      : args_(args),
        shared_(shared),
        n_(args.rows),
        own_(n_, RotatedWarp<kWarps>()),
        tile_(DynamicShared<Tile<T>>()[own_.number]),
        lu_(static_cast<T*>(args.packed) + static_cast<long long>(blockIdx.x) * n_ * n_) {}

  __forceinline__ void Factor() {
    shared_.permutation[threadIdx.x] = threadIdx.x;
    // Even turns make a panel, and odd ones its rows of U. One loop halves the code of the product.
#pragma unroll 1
    for (int turn = 0; turn < 2 * kWarps - 1; ++turn) {
      const Band panel(n_, turn / 2);
      const bool across = turn % 2 != 0;
      __syncthreads();
      if (own_.number >= panel.number + across) {
        UpdateTile(across ? panel : own_, across ? own_ : panel, panel.first);
      }
      if (across) {
        FinishRowsOfU(panel);
        continue;
      }
      FactorPanel(panel);
      __syncthreads();
      if (own_.number < panel.number) ExchangeRows(panel);
    }
    if (threadIdx.x < n_) {
      args_.permutation[static_cast<long long>(blockIdx.x) * n_ + threadIdx.x] =
          shared_.permutation[threadIdx.x];
    }
    verdict_.ShareInBlock<kWarps>();
    if (threadIdx.x == 0) args_.info[blockIdx.x] = verdict_.info();
  }

  // Fills the tile from the input, less what the first `depth` steps take from it.
  __forceinline__ void UpdateTile(Band rows, Band columns, int depth) {
    const T* source = static_cast<const T*>(args_.a) + blockIdx.x * args_.batch_stride +
                      (columns.first + Lane()) * args_.column_stride;
    const int* origins = shared_.permutation + rows.first;
    tile_.Load(0, Lane() < columns.size ? rows.size : 0,
               [&](int i) { return source + origins[i] * args_.row_stride; });
    AwaitCopies();
    tile_.SubtractProduct(Operand<T, true>{lu_ + rows.first * n_, n_},
                          Operand<T, false>{lu_ + columns.first, n_}, depth);
  }

  // The warps above the panel only keep the others company at the barriers.
  __forceinline__ void FactorPanel(const Band& panel) {
    const bool works = own_.number >= panel.number;
    const int index = own_.first + Lane();
    const int origin = works ? shared_.permutation[index] : 0;
    PanelRow row;
    Unpack<kTileSize>(tile_.Row(Lane()), row.a);
    row.candidate = Lane() < own_.size;
    row.position = row.candidate ? index : -1;
    ForEachStep(panel.size, [&](int k, auto left) {
      Offer* offers = shared_.offers[k % 2];
      if (works) MakeOffer<left.value>(row, offers[own_.number]);
      __syncthreads();
      if (works) Eliminate<left.value>(offers[BestOffer(offers, panel.number)], panel, k, row);
    });
    if (!works) return;

    if (row.position >= 0) {
      shared_.permutation[row.position] = origin;
      if (!row.candidate) {
        shared_.pivot_origins[row.position - panel.first] = index;
        JudgePivot(tile_.At(Lane(), row.position - panel.first), row.position, verdict_);
      }
    }
    if (own_.number == panel.number) shared_.top_positions[Lane()] = row.position;
    __syncwarp();
    T* column = lu_ + panel.first + Lane();
#pragma unroll 4
    for (int i = 0; i < own_.size; ++i) {
      const int position = Broadcast<kWarpSize>(row.position, i);
      if (Lane() < panel.size) column[position * n_] = tile_.At(i, Lane());
    }
  }

  template <int kLeft>
  static __forceinline__ void MakeOffer(const PanelRow& row, Offer& offer) {
    const Key key = row.candidate ? PivotKey(row.a[0]) : 0;
    if (FindPivot<kWarpSize>(key) != Lane()) return;
    offer.key = key;
    offer.position = row.position;
    Repack<kLeft>(row.a, offer.row);
  }

  // Step k of the panel, of which at most kLeft columns are left. Its column goes to the tile.
  template <int kLeft>
  __forceinline__ void Eliminate(const Offer& best, const Band& panel, int k, PanelRow& row) {
    const int step = panel.first + k;
    if (row.position == best.position) {
      row.position = step;
      row.candidate = false;
    } else if (row.position == step) {
      row.position = best.position;
    }
    const Divisor<T> pivot(best.row[0].at[0]);
    const T multiplier = row.candidate ? pivot.Scale(row.a[0]) : T(0);
    tile_.At(Lane(), k) = row.candidate ? multiplier : row.a[0];
    UpdateAndShift<kLeft>(row.a, multiplier, best.row);
  }

  // The first warp from `first` on with the largest key.
  static __forceinline__ int BestOffer(const Offer* offers, int first) {
    if constexpr (kWarps > 4) {
      return first + FindPivot<kWarpSize>(offers[min(first + Lane(), kWarps - 1)].key);
    } else {
      int best = kWarps - 1;
      Key largest = offers[best].key;
#pragma unroll
      for (int warp = kWarps - 2; warp >= 0; --warp) {
        const Key key = offers[warp].key;
        if (warp >= first && key >= largest) {
          best = warp;
          largest = key;
        }
      }
      return best;
    }
  }

  // Moves the rows in this warp's columns of L as the panel has moved them. Besides the pivot
  // rows, only rows that began among the panel's first 32 can have moved.
  __forceinline__ void ExchangeRows(const Band& panel) {
    constexpr int kBatch = kTileSize / 2;
    const bool exists = Lane() < own_.size;
    T* column = lu_ + own_.first + Lane();
    tile_.Load(0, exists ? kTileSize : 0,
               [&](int i) { return column + shared_.pivot_origins[i] * n_; });
#pragma unroll 1
    for (int first = 0; first < kTileSize; first += kBatch) {
      T* top = column + (panel.first + first) * n_;
      T displaced[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) displaced[i] = exists ? top[i * n_] : T(0);
      AwaitCopies();
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const int position = shared_.top_positions[first + i];
        if (exists && position >= panel.first + kTileSize) column[position * n_] = displaced[i];
        if (exists) top[i * n_] = tile_.At(first + i, Lane());
      }
    }
  }

  // The warp on the diagonal fetches the panel's triangle of L for those to its right.
  __forceinline__ void FinishRowsOfU(const Band& panel) {
    T* column = lu_ + (panel.first * n_ + own_.first + Lane());
    if (own_.number == panel.number) {
      tile_.Load(Lane() + 1, panel.size, [&](int i) { return column + i * n_; });
      AwaitCopies();
    }
    __syncthreads();
    if (own_.number <= panel.number) return;
    T x[kTileSize];
    tile_.ReadColumn(Lane(), x);
    DynamicShared<Tile<T>>()[panel.number].SolveLower(panel.size, x,
                                                      [](int, T value) { return value; });
#pragma unroll
    for (int i = 0; i < kTileSize; ++i, column += n_) {
      if (i < panel.size) *column = x[i];
    }
  }

  const Args& args_;
  Shared& shared_;
  const int n_;
  const Band own_;  // This warp's rows of a panel, and its columns of U and L.
  Tile<T>& tile_;
  T* const lu_;
  Verdict verdict_;
};

}  // namespace linalgd::core::batched
