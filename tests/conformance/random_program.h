// Random lists of ops that can be played any number of times, one by one or into a program.
#pragma once

#include <cstdint>
#include <vector>

#include "linalgd/client.h"

namespace linalgd::test {

struct PlayedResults {
  // Whole arrays whose bits do not depend on fusing.
  std::vector<Array> exact;
  // Reductions of floats of at most size 1, which may go through another tree.
  std::vector<Array> close;
};

// Host arrays of several dtypes and shapes, for the ops to start from.
std::vector<HostArray> RandomProgramInputs(uint64_t seed);

// Issues the ops of `seed`, which read and write `inputs`: whole arrays of the types above. They
// are elementwise ops on all kinds of view, overlapping writes, reductions, scans, products and
// solves.
PlayedResults PlayRandomProgram(Session& session, uint64_t seed, std::vector<ArrayView> inputs);

}  // namespace linalgd::test
