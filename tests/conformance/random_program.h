// Random lists of ops that can be played any number of times, one by one or into a program.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "linalgd/client.h"

namespace linalgd::test {

struct PlayedResults {
  // Whole arrays whose bits do not depend on fusing.
  std::vector<Array> exact;
  // Reductions of floats of at most size 1, which may go through another tree.
  std::vector<Array> close;
};

// Decides which ops of a program fail. Each of those looks at one place of one of these.
struct Hazards {
  static constexpr int64_t kPlaces = 6;

  ArrayView indices;  // i64 [kPlaces, 2], into an axis of extent 4.
  ArrayView shifts;   // f64 [kPlaces, 2], for the diagonals of two matrices. With 8 they factorize.
};

// Host arrays of several dtypes and shapes, for the ops to start from.
std::vector<HostArray> RandomProgramInputs(uint64_t seed);

// Issues the ops of `seed`, which read and write `inputs`: whole arrays of the types above. They
// are elementwise ops on all kinds of view, overlapping writes, reductions, scans, products and
// solves. With `hazards` there are more of them, and some that may fail.
PlayedResults PlayRandomProgram(Session& session, uint64_t seed, std::vector<ArrayView> inputs,
                                const std::optional<Hazards>& hazards = {});

}  // namespace linalgd::test
