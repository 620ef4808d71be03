// Right-looking LU of matrices that stay in shared memory. A group of threads owns a matrix, and no
// barrier reaches beyond its warp. For each panel of 8 columns the group deals out the rows that
// are left and eliminates in registers; then a thread takes a few columns, to exchange their rows
// and solve for U.
//
// Bound by the latency of the steps, since shared memory holds the matrices of few warps.
#pragma once

#include "core/cuda/batched/steps.cuh"
#include "core/cuda/batched/tray.cuh"

namespace linalgd::core::batched {

// For orders from kN - 7 to kN, a multiple of 8; if kWholePacks, for those whose rows hold whole
// packs. Whatever lies in the rows and columns beyond the order reaches no others.
// Takes a contiguous batch aligned to 16 bytes, which may be the output. Writes row-major factors.
template <typename T, int kN, bool kWholePacks, int kGroup>
class SharedLu {
 public:
  using Args = FactorArgs;

  static __forceinline__ void Run(const Args& args) {
    const int n = args.rows;
    const Portion<kGroup, 1> portion(args.count);
    ForEachPiece(portion, n, [&](Piece* piece, long long index) {
      CopyAsync(piece, static_cast<const Piece*>(args.a) + index);
    });
    Matrix& a = DynamicShared<Matrix>()[portion.group];
#pragma unroll
    for (int r = 0; r < DivideUp(kN, kGroup); ++r) {
      if (Row(0, r) < n) a.At(Row(0, r), kN) = Row(0, r);
    }
    AwaitCopies();

#pragma unroll 1
    for (int corner = 0; corner < kN; corner += kPanel) {
      if constexpr (kOnMatrixUnit) {
        if (corner > 0) UpdateOnMatrixUnit(corner);
      }
      WithConstant<DivideUp(kN, kGroup)>(DivideUp(kN - corner, kGroup), [&](auto slots) {
        if (!kOnMatrixUnit && corner > 0) Update<slots.value>(a, corner);
        FactorPanel<slots.value>(a, corner, n);
      });
      ExchangeAndSolve(a, corner);
    }

    ForEachPiece(portion, n, [&](Piece* piece, long long index) {
      static_cast<Piece*>(args.packed)[index] = *piece;
    });
    Verdict verdict;
    for (int row = Member<kGroup>(); row < n; row += kGroup) {
      JudgePivot(a.At(row, row), row, verdict);
      if (portion.has_matrix()) args.permutation[portion.matrix() * n + row] = a.At(row, kN);
    }
    verdict.Share<kGroup>();
    if (portion.has_matrix() && Member<kGroup>() == 0) args.info[portion.matrix()] = verdict.info();
  }

 private:
  static constexpr int kPanel = 8;
  static constexpr int kWidth = Pack<T>::kWidth;
  static_assert(kGroup >= kPanel && kN % kPanel == 0 && kN <= 128);

  static constexpr bool kOnMatrixUnit = kHasMatrixUnit && sizeof(T) == 8;
  static constexpr unsigned kTagBits = kN <= 32 ? 31 : 127;

  // What moves to and from global memory in one instruction.
  using Piece = Pack<T, kWholePacks ? kWidth : 1>;

  // A row and the whole each take an odd number of packs, against bank conflicts.
  struct Matrix {
    __forceinline__ T& At(int row, int column) { return reinterpret_cast<T*>(rows[row])[column]; }
    __forceinline__ Pack<T>* From(int row, int column) { return rows[row] + column / kWidth; }

    Pack<T> rows[kN][kN / kWidth + 1];  // Column kN holds the row's number in the input.
    int origins[kPanel];                // Where the panel's pivot rows were when it began.
    int destinations[kPanel];           // Where its first rows go, unless they are pivot rows.
    Pack<T> padding;
  };
  static_assert(sizeof(Matrix) == SharedLuBytes(sizeof(T), kN));

  // Calls visit(place here, index in the batch) for this lane's share of the warp's matrices.
  template <typename Visit>
  static __forceinline__ void ForEachPiece(const Portion<kGroup, 1>& portion, int n, Visit visit) {
    constexpr int kAcross = kN / Piece::kWidth < kWarpSize ? kN / Piece::kWidth : kWarpSize;
    constexpr int kDown = kWarpSize / kAcross;
    const int pieces = n / Piece::kWidth;
    if (Lane() >= kAcross * kDown) return;
#pragma unroll 1
    for (int matrix = 0; matrix < portion.size; ++matrix) {
#pragma unroll 1
      for (int column = Lane() % kAcross; column < pieces; column += kAcross) {
        const int top = Lane() / kAcross;
        Pack<T>(*rows)[kN / kWidth + 1] = DynamicShared<Matrix>()[matrix].rows + top;
        const long long first = ((portion.first + matrix) * n + top) * pieces + column;
#pragma unroll 16
        for (int row = 0; row < kN; row += kDown) {
          if (row + kDown > kN - kPanel && top + row >= n) continue;
          visit(reinterpret_cast<Piece*>(rows[row]) + column, first + row * pieces);
        }
      }
    }
  }

  static __forceinline__ int Row(int corner, int slot) {
    return corner + slot * kGroup + Member<kGroup>();
  }

  // Takes the panel before `corner` out of all that is right of it and below.
  template <int kSlots>
  static __forceinline__ void Update(Matrix& a, int corner) {
    Pack<T>* rows[kSlots];
    T lower[kSlots][kPanel];
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      // A slot without a row reads one that no one writes.
      rows[r] = a.rows[r < kSlots - 1 || Row(corner, r) < kN ? Row(corner, r) : 0];
      Unpack<kPanel>(rows[r] + (corner - kPanel) / kWidth, lower[r]);
    }
#pragma unroll 1
    for (int column = corner; column < kN; column += kPanel) {
      T sums[kSlots][kPanel];
#pragma unroll
      for (int r = 0; r < kSlots; ++r) Unpack<kPanel>(rows[r] + column / kWidth, sums[r]);
#pragma unroll
      for (int k = 0; k < kPanel; ++k) {
        T upper[kPanel];
        Unpack<kPanel>(a.From(corner - kPanel + k, column), upper);
#pragma unroll
        for (int r = 0; r < kSlots; ++r) SubtractMultiple(lower[r][k], upper, sums[r]);
      }
#pragma unroll
      for (int r = 0; r < kSlots; ++r) {
        if (r < kSlots - 1 || Row(corner, r) < kN) {
          Repack<kPanel>(sums[r], rows[r] + column / kWidth);
        }
      }
    }
  }

  // The same for all of the warp's matrices, in pieces of 16 x 8.
  static __forceinline__ void UpdateOnMatrixUnit(int corner) {
    constexpr int kMatrices = kWarpSize / kGroup;
    Matrix* a = DynamicShared<Matrix>();
    // Any order of the rows and of the products will do, and these have no bank conflicts.
    const int down = Lane() / 8 + Lane() / 4 % 2 * 4;
    const int across = 2 * Member<4>();
    const int panel = corner - kPanel;
#pragma unroll 1
    for (int top = corner + down; top - down < kN; top += 2 * kPanel) {
      const bool whole = top - down + kPanel < kN;
      const int bottom = whole ? top + kPanel : top;
      double lower[kMatrices][4];
#pragma unroll
      for (int m = 0; m < kMatrices; ++m) {
        const Pack<T> first = *a[m].From(top, panel + across);
        const Pack<T> second = *a[m].From(bottom, panel + across);
#pragma unroll
        for (int i = 0; i < 4; ++i) lower[m][i] = -(i % 2 == 0 ? first : second).at[i / 2];
      }
      // Loads stay ahead of the stores, which the compiler would not move them past.
      constexpr int kAtOnce = kMatrices > 1 ? 1 : 2;
#pragma unroll 1
      for (int left = corner; left < kN; left += kAtOnce * kPanel) {
        double sums[kMatrices * kAtOnce][4];
#pragma unroll
        for (int i = 0; i < kMatrices * kAtOnce; ++i) {
          Matrix& matrix = a[i / kAtOnce];
          const int column = min(left + i % kAtOnce * kPanel, kN - kPanel);
          Unpack<2>(matrix.From(top, column + across), sums[i]);
          Unpack<2>(matrix.From(bottom, column + across), sums[i] + 2);
          MultiplyAdd(lower[i / kAtOnce],
                      {matrix.At(panel + across, column + Lane() / 4),
                       matrix.At(panel + across + 1, column + Lane() / 4)},
                      sums[i]);
        }
#pragma unroll
        for (int i = 0; i < kMatrices * kAtOnce; ++i) {
          const int column = min(left + i % kAtOnce * kPanel, kN - kPanel);
          Repack<2>(sums[i], a[i / kAtOnce].From(top, column + across));
          if (whole) Repack<2>(sums[i] + 2, a[i / kAtOnce].From(bottom, column + across));
        }
      }
    }
    __syncwarp();
  }

  // Copies the pivot row of step k straight to its final place, and from there to `upper`. Returns
  // its tag.
  //
  // One search of 32 bits finds the row too, as its tag stands in for the last digits. So it can
  // miss by a hair, and is then repeated among the rows that beat its choice.
  template <int kSlots>
  static __forceinline__ unsigned PlacePivotRow(Matrix& a, int corner, int k,
                                                const T (&rows)[kSlots][kPanel],
                                                const unsigned (&tags)[kSlots],
                                                T (&upper)[kPanel]) {
    unsigned keys[kSlots];
#pragma unroll
    for (int r = 0; r < kSlots; ++r)
      keys[r] = (HighWord(rows[r][k]) | 1U << 31 | kTagBits) & tags[r];
    for (int round = 0;; ++round) {
      unsigned best = 0;
#pragma unroll
      for (int r = 0; r < kSlots; ++r) best = max(best, keys[r]);
      best = GroupMax<kGroup>(best);
#pragma unroll
      for (int r = 0; r < kSlots; ++r) {
        if (keys[r] == best) Repack<kPanel>(rows[r], a.From(corner + k, corner));
      }
      __syncwarp();
      Unpack<kPanel>(a.From(corner + k, corner), upper);
      const auto beats = [&](int r) {
        return (keys[r] != 0) & (fabs(rows[r][k]) > fabs(upper[k]));
      };
      bool missed = false;
#pragma unroll
      for (int r = 0; r < kSlots; ++r) missed |= beats(r);
      if (!__any_sync(kWholeWarp, missed) || round == kN) [[likely]]
        return best | ~kTagBits;
      // The choice stays in the running, behind all that beat it.
#pragma unroll
      for (int r = 0; r < kSlots; ++r) {
        keys[r] = beats(r) ? keys[r] : keys[r] == best ? (best & kTagBits) | 1U << 30 : 0;
      }
      __syncwarp();
    }
  }

  template <int kSlots>
  static __forceinline__ void FactorPanel(Matrix& a, int corner, int n) {
    T rows[kSlots][kPanel];
    unsigned tags[kSlots];  // The complement of the row's number while it is a candidate, else 0.
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      const bool exists = r < kSlots - 1 || Row(corner, r) < n;
      tags[r] = exists ? ~Row(corner, r) : 0;
      Unpack<kPanel>(a.From(exists ? Row(corner, r) : 0, corner), rows[r]);
    }
    __syncwarp();
    int origin = Row(corner, 0);
#pragma unroll
    for (int k = 0; k < kPanel; ++k) {
      if (kSlots == 1 && corner + k >= n) break;
      T upper[kPanel];
      const unsigned tag = PlacePivotRow(a, corner, k, rows, tags, upper);
      if (Member<kGroup>() == k) origin = ~tag;
      const Divisor<T> pivot(upper[k]);
#pragma unroll
      for (int r = 0; r < kSlots; ++r) {
        if (tags[r] == tag) tags[r] = 0;
        rows[r][k] = pivot.Scale(rows[r][k]);
        SubtractMultiple(rows[r][k], upper, rows[r], k + 1);
      }
    }

    // A row that a pivot row displaced takes that one's place, or the place that it left in turn.
    int first = Row(corner, 0);
#pragma unroll 1
    for (int i = 0; i < kPanel; ++i) {
      const bool moves = tags[0] != 0 && first < corner + kPanel;
      if (!__any_sync(kWholeWarp, moves)) break;
      const int next = Broadcast<kGroup>(origin, first - corner);
      if (moves) first = next;
    }
    if (Member<kGroup>() < kPanel) {
      a.origins[Member<kGroup>()] = origin;
      a.destinations[Member<kGroup>()] = first;
    }
#pragma unroll
    for (int r = 0; r < kSlots; ++r) {
      if (tags[r] != 0) Repack<kPanel>(rows[r], a.From(r == 0 ? first : Row(corner, r), corner));
    }
    __syncwarp();
  }

  // Moves the rows beside the panel as it has moved them, and finishes its rows of U.
  static __forceinline__ void ExchangeAndSolve(Matrix& a, int corner) {
    constexpr int kColumns = kN - kPanel + 1;
    constexpr int kEach = kColumns <= kGroup ? 1 : kColumns <= 2 * kGroup ? 2 : kWidth;
    using Part = Pack<T, kEach>;
#pragma unroll 1
    for (int first = 0; first < kColumns; first += kGroup * kEach) {
      const int index = first + Member<kGroup>() * kEach;
      if (index >= kColumns) continue;
      const int column = index < corner ? index : index + kPanel;
      const auto part = [&](int row) -> Part& {
        return reinterpret_cast<Part&>(a.At(row, column));
      };
      int origins[kPanel];
      int destinations[kPanel];
      Unpack<kPanel>(reinterpret_cast<const Pack<int>*>(a.origins), origins);
      Unpack<kPanel>(reinterpret_cast<const Pack<int>*>(a.destinations), destinations);
      Part x[kPanel];
      Part displaced[kPanel];
#pragma unroll
      for (int k = 0; k < kPanel; ++k) {
        x[k] = part(origins[k]);
        if (destinations[k] != corner + k) displaced[k] = part(corner + k);
      }
      if (column > corner && column < kN) {
#pragma unroll
        for (int i = 1; i < kPanel; ++i) {
          T lower[kPanel];
          Unpack<kPanel>(a.From(corner + i, corner), lower);
#pragma unroll
          for (int k = 0; k < i; ++k) SubtractMultiple(lower[k], x[k].at, x[i].at);
        }
      }
#pragma unroll
      for (int k = 0; k < kPanel; ++k) {
        if (destinations[k] != corner + k) part(destinations[k]) = displaced[k];
        part(corner + k) = x[k];
      }
    }
    __syncwarp();
  }
};

}  // namespace linalgd::core::batched
