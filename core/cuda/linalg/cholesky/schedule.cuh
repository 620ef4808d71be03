// Which tile a block takes, and how blocks wait for each other. They draw their tiles from a ticket
// counter, column by column, so a block only ever waits for one that is running, however few fit on
// the GPU. Each band of 128 rows has a counter of its finished columns.
#pragma once

#include "core/cuda/linalg/cholesky/cholesky_tiles.h"
#include "core/cuda/linalg/cholesky/machine.cuh"

namespace linalgd::core::kernels::cholesky {

// On a cache line of its own, so that polling one does not hold up the others. The work memory has
// the tickets, and then for each matrix its verdict and its bands.
struct alignas(128) Counter {
  uint32_t value;
};

__host__ __device__ inline int BandCount(int order) { return (order + kTileRows - 1) / kTileRows; }

// The tiles of a matrix are numbered down each column of tiles, from the band of its diagonal.
inline int TilesBefore(int column, int order) {
  int tiles = 0;
  for (int left = 0; left < column; left += kTileColumns) {
    tiles += BandCount(order) - left / kTileRows;
  }
  return tiles;
}

struct Place {
  int matrix;
  int top;
  int left;
};

// The last m bands have m (m + 1) tiles, of which the first 2 m make two columns of tiles.
__device__ inline Place PlaceOf(int matrix, int tile, int order) {
  const int bands = BandCount(order);
  const int later = bands * (bands + 1) - 1 - tile;
  const int m = (1 + static_cast<int>(sqrt(4.0 * later + 1))) / 2;
  const int within = m * (m + 1) - 1 - later;
  const int corner = (bands - m) * kTileRows;
  return {matrix, corner + within % m * kTileRows, corner + within / m * kTileColumns};
}

// For one thread of each block. The matrices of a batch take turns, which keeps a tile's ticket far
// from those that it waits for. The last ticket sets the counter back to zero, for the next panel.
__device__ inline Place DrawPlace(std::byte* work, int count, int order, int first_tile) {
  const int ticket = atomicInc(&reinterpret_cast<Counter*>(work)->value, gridDim.x - 1);
  return PlaceOf(ticket % count, first_tile + ticket / count, order);
}

// What the blocks of one matrix tell each other. Any thread may call these.
class Progress {
 public:
  __device__ Progress(std::byte* work, int matrix, int order)
      : verdict_(reinterpret_cast<Counter*>(work) + 1 + matrix * (BandCount(order) + 1)) {}

  // Says that the band of `row` has finished this many columns, before the block's last barrier.
  __device__ void Announce(int row, int columns) const { StoreRelease(Finished(row), columns); }

  // How many columns the band of `row` has finished, once that is `needed` or more. If that wait
  // runs out, which it reports, all count as finished. The caller's tile starts at column `left`.
  __device__ int Await(int row, int needed, int left, const WaitLimit& limit) const {
#pragma unroll 1
    for (int polls = 0; polls < limit.polls; ++polls) {
      const int finished = LoadAcquire(Finished(row));
      if (finished >= needed) return finished;
      // A tile with time to spare polls less often.
      if (left - finished > 2 * kTileColumns) __nanosleep(400);
    }
    limit.Report();
    return INT32_MAX;
  }

  __device__ void NoteNotFinite() const { atomicMax(&verdict_->value, kNotFinite); }
  // Steps count from 1.
  __device__ void NoteFailedStep(int step) const { atomicMax(&verdict_->value, kNotFinite - step); }

  // By the rules of Factors, from the notes so far.
  __device__ int32_t Info() const {
    const uint32_t verdict = LoadAcquire(&verdict_->value);
    const int32_t step = kNotFinite - verdict;
    return verdict == 0 ? 0 : verdict == kNotFinite ? -1 : step;
  }

 private:
  // The highest verdict. An earlier step outranks a later one.
  static constexpr uint32_t kNotFinite = UINT32_MAX;

  __device__ uint32_t* Finished(int row) const { return &verdict_[1 + row / kTileRows].value; }

  Counter* const verdict_;
};

}  // namespace linalgd::core::kernels::cholesky
