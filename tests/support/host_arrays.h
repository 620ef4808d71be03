// Building and rearranging host arrays in tests. The arguments must make sense: nothing is refused.
#pragma once

#include <cstdint>
#include <vector>

#include "core/array/host_array.h"
#include "core/array/layout.h"

namespace linalgd::test {

// `values` in row-major order, each rounded to `dtype`.
HostArray MakeArray(DType dtype, const Shape& shape, const std::vector<double>& values);
HostArray Cast(const HostArray& array, DType dtype);

// Standard normal numbers of a float dtype; and random bits of any dtype.
HostArray GaussianArray(DType dtype, const Shape& shape, uint64_t seed);
HostArray RandomBits(DType dtype, const Shape& shape, uint64_t seed);

// Arrays of one dtype and shape along a new first axis; and one index of the first axis.
HostArray Stack(const std::vector<HostArray>& items);
HostArray Item(const HostArray& array, int64_t index);

HostArray Reshaped(const HostArray& array, const Shape& shape);
HostArray Broadcast(const HostArray& array, const Shape& shape);
// With the last two axes exchanged.
HostArray Transposed(const HostArray& array);

// The model of a view: where its elements lie, in row-major order, and reading and writing them.
std::vector<int64_t> Positions(const Layout& layout);
HostArray Gather(const HostArray& buffer, const Layout& layout);
void Scatter(const HostArray& source, const Layout& layout, HostArray& buffer);

}  // namespace linalgd::test
