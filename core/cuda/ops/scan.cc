// Chooses between the two kernels of a scan.

#include "core/cuda/jit/jit.h"
#include "core/cuda/ops/compiled/sources.h"
#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/ops/tiles.h"

namespace linalgd::core {
namespace {

using kernels::CeilDiv;
using kernels::Tiles;

// Up to this length a tile would be mostly empty.
constexpr int64_t kShortLine = 64;
// So many threads, each with a line, keep the memory busy.
constexpr int64_t kManyLines = 1 << 14;

}  // namespace

absl::Status CudaReductions::Scan(ReduceKind kind, const View& x, const MutableView& out) {
  kernels::ScanArgs args = {x.data(), out.data(), x.shape()[0], x.shape()[1], x.shape()[2]};
  const int64_t lines = args.outer * args.inner;
  Jit& jit = *stream_.gpu().jit;
  if (args.length <= kShortLine || (args.inner > 1 && lines >= kManyLines)) {
    return jit.Launch(ScanSource(kind, x.dtype, out.dtype, 0), CeilDiv(lines, Tiles::kThreads),
                      Tiles::kThreads, &args, stream_.queue());
  }
  if (args.inner > 1) {
    // A few long columns become rows.
    LINALGD_ASSIGN_OR_RETURN(const Buffer rows, Clone(stream_, x.With(x.layout.Transposed())));
    LINALGD_ASSIGN_OR_RETURN(const Buffer scanned,
                             Buffer::Uninitialized(stream_, {out.dtype, rows.type().shape}));
    LINALGD_RETURN_IF_ERROR(
        Scan(kind, rows.view({lines, args.length, 1}), scanned.view({lines, args.length, 1})));
    return stream_.elementwise().Copy(scanned.view(), out.With(out.layout.Transposed()));
  }
  const int64_t per_round =
      Tiles::kThreads * kernels::ElementwisePlan::kPackBytes / out.dtype.size();
  const int rounds = args.length <= 2 * per_round ? 1 : args.length <= 64 * per_round ? 4 : 16;
  const int64_t tiles = lines * CeilDiv(args.length, rounds * per_round);
  Memory held;
  LINALGD_ASSIGN_OR_RETURN(args.tiles, NewTiles(stream_, tiles, held));
  return jit.Launch(ScanSource(kind, x.dtype, out.dtype, rounds), tiles, Tiles::kThreads, &args,
                    stream_.queue());
}

}  // namespace linalgd::core
