// RapidCheck properties, and the random choices that they make.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/array/layout.h"

namespace linalgd::test {

// Runs `property` on `cases` sets of choices, and fails the test with the smallest set on which a
// Must() in it fails. The seed is 1 unless RC_PARAMS is set. The Pick functions work only in here.
void ForAll(int cases, const std::function<void()>& property);

// From `low` to `high`, both included; shrinks to `low`.
int64_t Pick(int64_t low, int64_t high);

template <typename T>
T PickOne(const std::vector<T>& choices) {
  return choices[Pick(0, std::ssize(choices) - 1)];
}

// The kind of any row of a table in core/array/op_kinds.h.
template <typename Row, size_t kCount>
auto PickKind(const Row (&table)[kCount]) {
  return table[Pick(0, kCount - 1)].kind;
}

// Every number of the table and opaque elements of awkward sizes; and the floats among them.
std::vector<DType> AllDTypes();
// The integers and the floats.
std::vector<DType> NumberDTypes();
std::vector<DType> FloatDTypes();

// Of any rank, with at most `max_count` elements, and now and then none.
Shape PickShape(int64_t max_count);
// A shape that broadcasts to `shape`.
Shape PickNarrower(const Shape& shape);

// A view of `shape` whose axes lie in any order and direction, with or without gaps. Its lowest
// element is one of the first few of its buffer.
Layout PickWritableLayout(const Shape& shape);
// The same, but it may also repeat elements, through zero strides or ones that do not nest.
Layout PickReadableLayout(const Shape& shape);

// The size of a buffer that holds all of `layouts`, with some elements to spare behind them.
int64_t CapacityFor(const std::vector<Layout>& layouts);

}  // namespace linalgd::test
