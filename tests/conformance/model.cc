#include "tests/conformance/model.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <type_traits>

#include "core/array/type_rule.h"
#include "tests/support/generators.h"

namespace linalgd::test {
namespace {

template <typename T>
constexpr bool kIsComplex = requires(T z) { z.imag(); };

template <typename T>
Value ValueOf(T element) {
  if constexpr (std::is_same_v<T, Bool>) {
    return element ? 1 : 0;
  } else if constexpr (kIsComplex<T>) {
    return {element.real(), element.imag()};
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<long double>(element);
  } else {
    return static_cast<double>(element);
  }
}

template <typename T>
T ElementOf(Value value) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {static_cast<uint8_t>(value != Value(0))};
  } else if constexpr (kIsComplex<T>) {
    return static_cast<T>(value);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<__int128_t>(value.real()));
  } else {
    return static_cast<T>(static_cast<double>(value.real()));
  }
}

}  // namespace

Values ValuesOf(const HostArray& array) {
  Values values;
  values.reserve(ElementCount(array.shape()));
  VisitElement(array.dtype(), [&]<typename T>(T) {
    for (const T element : array.values<T>()) values.push_back(ValueOf(element));
  });
  return values;
}

HostArray ArrayOf(DType dtype, const Shape& shape, const Values& values) {
  return VisitElement(dtype, [&]<typename T>(T) {
    std::vector<T> elements(values.size());
    std::ranges::transform(values, elements.begin(), ElementOf<T>);
    return Must(HostArray::FromValues(shape, elements));
  });
}

HostArray Indices(const Shape& shape, const std::vector<int64_t>& values) {
  return Must(HostArray::FromValues(shape, values));
}

HostArray Converted(const HostArray& array, DType dtype) {
  return ArrayOf(dtype, array.shape(), ValuesOf(array));
}

HostArray SmallNumbers(DType dtype, const Shape& shape, uint64_t seed) {
  std::mt19937_64 engine(seed);
  if (dtype == DType::kBool) {
    HostArray array = RandomBits(dtype, shape, seed + 1);
    for (Bool& element : array.values<Bool>()) element.byte *= engine() % 2;
    return array;
  }
  const bool has_sign = IsSigned(dtype) || IsInexact(dtype);
  const auto draw = [&] { return static_cast<int>(has_sign ? engine() % 9 - 4 : engine() % 5); };
  Values values(ElementCount(shape));
  for (Value& value : values) {
    value.real(draw());
    if (dtype.is_complex()) value.imag(draw());
  }
  return ArrayOf(dtype, shape, values);
}

Values EdgeValues(DType dtype) {
  if (dtype == DType::kBool) return {0, 1};
  Values values;
  if (dtype.is_integer()) {
    const long double bits = 8 * dtype.size();
    const long double half = std::pow(2.0L, bits - 1);
    values = {0, 1, -1, 2, -2, 3, 7, -7, 100, bits - 1, bits, 33, half - 1, half, half + 1};
  } else {
    const long double tiny = dtype == DType::kF16          ? 0x1p-24L
                             : dtype == DType::kBF16       ? 0x1p-133L
                             : dtype.real() == DType::kF32 ? 0x1p-149L
                                                           : 0x1p-1074L;
    const long double huge = dtype == DType::kF16          ? 6e4L
                             : dtype.real() == DType::kF64 ? 1e308L
                                                           : 3e38L;
    for (const long double size : {0.0L, tiny, 1e-3L, 0.3L, 0.5L, 1.0L, 1.5L, 2.0L, 2.5L, 3.0L,
                                   7.25L, 100.0L, huge, HUGE_VALL, std::nanl("")}) {
      values.insert(values.end(), {size, -size});
    }
  }
  return ValuesOf(ArrayOf(dtype, {std::ssize(values)}, values));
}

HostArray AwkwardNumbers(DType dtype, const Shape& shape, uint64_t seed) {
  HostArray array = RandomBits(dtype, shape, seed);
  const Values values = EdgeValues(dtype);
  const HostArray edges = ArrayOf(dtype, {std::ssize(values)}, values);
  std::mt19937_64 engine(seed + 1);
  for (size_t at = 0; at < array.bytes().size(); at += dtype.size()) {
    const uint64_t choice = engine() % (2 * values.size());
    if (choice >= values.size()) continue;
    std::memcpy(&array.bytes()[at], &edges.bytes()[choice * dtype.size()], dtype.size());
  }
  return array;
}

std::vector<int64_t> PlacesAlong(const Shape& shape, const Shape& axes) {
  Shape order;
  for (const bool last : {false, true}) {
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      const auto named =
          std::ranges::count(axes, axis) + std::ranges::count(axes, axis - std::ssize(shape));
      if ((named > 0) == last) order.push_back(axis);
    }
  }
  return Positions(Layout::Contiguous(shape).Permuted(order));
}

std::vector<DType> PrimitiveTest::DTypesOf(TypeRule rule) {
  std::vector<DType> dtypes = AllDTypes();
  std::erase_if(dtypes, [&](DType dtype) { return !Takes(rule, dtype); });
  return dtypes;
}

std::vector<DType> PrimitiveTest::SomeDTypesOf(TypeRule rule, int turn) {
  if (!OnGpu()) return DTypesOf(rule);
  using enum DType::Kind;
  std::vector<DType> dtypes = {kBool,
                               kF32,
                               kF64,
                               std::array{kI8, kI64, kI16, kI32}[turn % 4],
                               std::array{kU64, kU8, kU32, kU16}[turn % 4],
                               turn % 2 == 0 ? kC64 : kC128};
  if (turn % 3 != 2) dtypes.emplace_back(turn % 3 == 0 ? kF16 : kBF16);
  std::erase_if(dtypes, [&](DType dtype) { return !Takes(rule, dtype); });
  return dtypes;
}

Operand PrimitiveTest::Place(const Layout& layout, const HostArray& memory) {
  Array buffer = Upload(memory);
  ArrayView view = Must(buffer.Strided(layout));
  return {std::move(buffer), std::move(view), Gather(memory, layout)};
}

Operand PrimitiveTest::PickOperand(DType dtype, const Shape& shape, Generator generate) {
  const Layout layout = PickReadableLayout(shape);
  return Place(layout, generate(dtype, {CapacityFor({layout})}, Pick(1, 1000)));
}

}  // namespace linalgd::test
