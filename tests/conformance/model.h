// What the tests of the array primitives share: elements of any dtype as numbers, and inputs.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "core/array/op_kinds.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {

// Holds any element exactly, 64-bit integers included.
using Value = std::complex<long double>;
using Values = std::vector<Value>;

Values ValuesOf(const HostArray& array);
// Floats round, and integers wrap.
HostArray ArrayOf(DType dtype, const Shape& shape, const Values& values);
HostArray Indices(const Shape& shape, const std::vector<int64_t>& values);
HostArray Converted(const HostArray& array, DType dtype);

inline bool IsInexact(DType dtype) { return dtype.is_float() || dtype.is_complex(); }
inline bool IsSigned(DType dtype) { return dtype.row().category == DType::Category::kSigned; }

// Whole numbers of size 4 or less, whose sums are exact in any order. A true boolean is any byte.
HostArray SmallNumbers(DType dtype, const Shape& shape, uint64_t seed);
// The ends of the range, zeros of both signs, infinities, NaN, and a few ordinary numbers.
Values EdgeValues(DType dtype);
// Random bits, of which half are replaced by edge values, so that many are equal.
HostArray AwkwardNumbers(DType dtype, const Shape& shape, uint64_t seed);

// The row-major places of `shape`, ordered so that `axes` vary fastest.
std::vector<int64_t> PlacesAlong(const Shape& shape, const Shape& axes);

// A view on the server, and its elements.
struct Operand {
  Array buffer;
  ArrayView view;
  HostArray elements;
};

class PrimitiveTest : public ServerTest {
 protected:
  using Generator = HostArray (*)(DType dtype, const Shape& shape, uint64_t seed);

  static std::vector<DType> DTypesOf(TypeRule rule);
  // The same on the CPU. A GPU compiles a kernel for each, so it gets f32, f64 and one or two of
  // each other category, which differ with `turn`.
  static std::vector<DType> SomeDTypesOf(TypeRule rule, int turn);

  Operand Place(const Layout& layout, const HostArray& memory);
  // Any readable view of `shape`. For properties only.
  Operand PickOperand(DType dtype, const Shape& shape, Generator generate);
};

}  // namespace linalgd::test
