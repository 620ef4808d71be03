// X^T Y for tall row-major X and Y. The blocks along the grid's x take turns with the stages of
// rows, each loading its next while it multiplies one. A team of threads owns some rows of each
// stage, and a thread a patch of their product. A block writes the sum of its teams, and leaves
// adding the blocks' to the host. Bound by memory, and near 64 columns also by arithmetic.
#pragma once

#include "core/cuda/batched/product/stage.cuh"

namespace linalgd::core::batched {

// The two ways to make the teams have the same calls:
//
//   teams() is their number. Threads that are left over do nothing.
//   Add(x, y) takes this team's rows of one stage.
//   Write(totals) writes its sums to the matrix of its number.
template <typename T>
class ThreadTeams {
 public:
  __forceinline__ explicit ThreadTeams(TallProductPlan plan)
      : plan_(plan), team_(threadIdx.x / size()), patch_(plan.a, plan.b, threadIdx.x % size()) {}

  __forceinline__ int teams() const { return TallProductPlan::kThreads / size(); }

  __forceinline__ void Add(const T* x, const T* y) {
    if (team_ >= teams()) return;
#pragma unroll 2
    for (int k = team_; k < plan_.height(); k += teams()) {
      patch_.Add(x + k * plan_.RowsOf(plan_.a, 1).pitch(), 1,
                 y + k * plan_.RowsOf(plan_.b, 1).pitch(), 1);
    }
  }

  __forceinline__ void Write(T* totals) const {
    if (team_ < teams())
      patch_.Write(totals + team_ * plan_.a.extent * plan_.b.extent, plan_.b.extent);
  }

 private:
  __forceinline__ int size() const { return plan_.a.threads * plan_.b.threads; }

  const TallProductPlan plan_;
  const int team_;
  Patch<T> patch_;
};

// On the matrix unit. A team is 1, 2 or 4 warps, each with up to 2 x 4 pieces of 16 x 8.
template <typename T>
class WarpTeams {
 public:
  __forceinline__ explicit WarpTeams(TallProductPlan plan) : plan_(plan), warp_(Warp()) {}

  __forceinline__ int teams() const { return TallProductPlan::kThreads / kWarpSize / size(); }

  __forceinline__ void Add(const T* x, const T* y) {
#pragma unroll 1
    for (int k = warp_ / size() * 8; k < plan_.height(); k += teams() * 8) {
      // Any order of the terms will do, and this one has no bank conflicts in an even width.
      const auto term = [&](const T* rows, Split split, int half, int first) {
        return rows[(k + 2 * Member<4>() + half) * plan_.RowsOf(split, 1).pitch() +
                    min(first + Lane() / 4, split.extent - 1)];
      };
      T a[2][4];
      T b[4][2];
      ForEachPiece([&](int i, int j, int top, int left) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          a[i][2 * half] = term(x, plan_.a, half, top);
          a[i][2 * half + 1] = term(x, plan_.a, half, top + 8);
          b[j][half] = term(y, plan_.b, half, left);
        }
      });
      ForEachPiece([&](int i, int j, int, int) { MultiplyAdd(a[i], b[j], sums_[i][j]); });
    }
  }

  __forceinline__ void Write(T* totals) const {
    T* const matrix = totals + warp_ / size() * plan_.a.extent * plan_.b.extent;
    ForEachPiece([&](int i, int j, int top, int left) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const int row = top + Lane() / 4 + e / 2 * 8;
        const int column = left + 2 * Member<4>() + e % 2;
        if (row < plan_.a.extent && column < plan_.b.extent)
          matrix[row * plan_.b.extent + column] = sums_[i][j][e];
      }
    });
  }

 private:
  __forceinline__ int warps_down() const { return DivideUp(plan_.a.extent, 32); }
  __forceinline__ int warps_across() const { return DivideUp(plan_.b.extent, 32); }
  __forceinline__ int size() const { return warps_down() * warps_across(); }

  // Calls visit(i, j, first row, first column) for each of this warp's pieces.
  template <typename Visit>
  __forceinline__ void ForEachPiece(Visit visit) const {
    const int down = DivideUp(plan_.a.extent, 16 * warps_down());
    const int across = DivideUp(plan_.b.extent, 8 * warps_across());
    const int top = warp_ / warps_across() % warps_down() * down * 16;
    const int left = warp_ % warps_across() * across * 8;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (i < down && j < across) visit(i, j, top + 16 * i, left + 8 * j);
      }
    }
  }

  const TallProductPlan plan_;
  const unsigned warp_;
  T sums_[2][4][4] = {};
};

// `args.c` is [count, blocks, rows, columns].
template <typename T, TallProductPlan kPlan>
class TallProduct {
 public:
  static __forceinline__ void Run(const ProductArgs& args) {
    if constexpr (kHasMatrixUnit && sizeof(T) == 8 && kPlan.a.extent > 16 && kPlan.b.extent > 16) {
      RunWith<WarpTeams<T>>(args);
    } else {
      RunWith<ThreadTeams<T>>(args);
    }
  }

 private:
  template <typename Teams>
  static __forceinline__ void RunWith(const ProductArgs& args) {
    constexpr TallProductPlan plan = kPlan;
    constexpr int kThreads = TallProductPlan::kThreads;
    constexpr StageLayout x = plan.RowsOf(plan.a, plan.height());
    constexpr StageLayout y = plan.RowsOf(plan.b, plan.height());
    constexpr int y_offset = plan.same ? 0 : x.room();
    T* const shared = DynamicShared<T>();
    const auto stage = [&](int turn) { return shared + turn * (y_offset + y.room()); };
    const auto load = [&](StageLayout layout, const void* batch, long long stride, long long row,
                          T* place) {
      LoadStage(layout, kThreads,
                static_cast<const T*>(batch) + blockIdx.y * stride + row * layout.length,
                (args.depth - row) * layout.length, place);
    };

    Teams teams(plan);
    const long long first = static_cast<long long>(blockIdx.x) * plan.height();
    const long long step = static_cast<long long>(gridDim.x) * plan.height();
    int turn = 0;
    // Each round loads the stage at `row`, and multiplies the one before.
#pragma unroll 1
    for (long long row = first; row < args.depth + step; row += step, turn ^= 1) {
      if (row < args.depth) {
        load(x, args.a, args.a_stride, row, stage(turn));
        if (!plan.same) load(y, args.b, args.b_stride, row, stage(turn) + y_offset);
      }
      if (row > first) teams.Add(stage(turn ^ 1), stage(turn ^ 1) + y_offset);
      AwaitCopies();
      __syncthreads();
    }

    teams.Write(shared);
    __syncthreads();
    constexpr int size = plan.a.extent * plan.b.extent;
    T* const out = static_cast<T*>(args.c) +
                   (static_cast<long long>(blockIdx.y) * gridDim.x + blockIdx.x) * size;
    for (int i = threadIdx.x; i < size; i += kThreads) {
      T total = 0;
#pragma unroll 4
      for (int team = 0; team < teams.teams(); ++team) total += shared[team * size + i];
      out[i] = total;
    }
  }
};

}  // namespace linalgd::core::batched
