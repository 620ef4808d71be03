// Every operation on random views, against a model that visits one element at a time.
#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "tests/conformance/function_model.h"
#include "tests/support/generators.h"
#include "tests/support/matrix.h"
#include "tests/support/ratios.h"
#include "tests/support/server_fixture.h"

namespace linalgd::test {
namespace {

constexpr int kCases = 300;
constexpr int64_t kMaxCount = 5000;
// As an absolute tolerance, this lets the sign of a zero go.
constexpr double kEitherZero = std::numeric_limits<double>::min();

// Multiples of 1/16 below 8, which every float holds and whose sums are exact in any order.
HostArray Sixteenths(DType dtype, int64_t count) {
  std::vector<double> values = GaussianArray(DType::kF64, {count}, 1).ToDoubles();
  for (double& value : values) value = std::round(16 * value) / 16;
  return MakeArray(dtype, {count}, values);
}

// An input for `output` in the same buffer: the very same view, a shifted one, or any other.
Layout PickInput(const Layout& output) {
  const int64_t choice = Pick(0, 5);
  if (choice < 4) return PickReadableLayout(PickNarrower(output.shape));
  return {output.offset + choice - 4, output.shape, output.strides};
}

using ViewPropertyTest = ServerTest;

TEST_F(ViewPropertyTest, SlicesAndTransposesSelectWhatNumPysDo) {
  const Array x = Upload(DType::kI32, {3, 4}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  const auto is = [](const absl::StatusOr<ArrayView>& view, const Shape& shape,
                     const std::vector<double>& values) {
    return SameBits(Download(view), MakeArray(DType::kI32, shape, values));
  };
  EXPECT_TRUE(is(x.Slice(-1, -1, 2, -2), {3, 2}, {3, 1, 7, 5, 11, 9}));
  EXPECT_TRUE(is(x.Index(0, -1), {4}, {8, 9, 10, 11}));
  EXPECT_TRUE(is(x.Diagonal(), {3}, {0, 5, 10}));
  EXPECT_TRUE(is(Must(x.Transpose()).Slice(0, 1, 2), {2, 3}, {1, 5, 9, 2, 6, 10}));
  EXPECT_TRUE(is(Must(x.Slice(1, 0, 2, 2)).Reshape({2, 3}), {2, 3}, {0, 2, 4, 6, 8, 10}));
}

TEST_F(ViewPropertyTest, ReadAndCopyGiveTheElementsOfAView) {
  ForAll(kCases, [&] {
    const Layout layout = PickReadableLayout(PickShape(kMaxCount));
    const HostArray memory = RandomBits(PickOne(AllDTypes()), {CapacityFor({layout})}, 1);
    const Array buffer = Upload(memory);
    const ArrayView view = Must(buffer.Strided(layout));
    Must(SameBits(Download(view), Gather(memory, layout)));
    Must(SameBits(Download(view.Copy()), Gather(memory, layout)));
  });
}

TEST_F(ViewPropertyTest, FillAndWriteChangeTheirViewAndNothingElse) {
  ForAll(kCases, [&] {
    const DType dtype = PickOne(AllDTypes());
    const Layout layout = PickWritableLayout(PickShape(kMaxCount));
    HostArray memory = RandomBits(dtype, {CapacityFor({layout})}, 1);
    const Array buffer = Upload(memory);
    const ArrayView view = Must(buffer.Strided(layout));

    const HostArray element = RandomBits(dtype, {}, 2);
    const auto* bytes = reinterpret_cast<const char*>(element.bytes().data());
    Must(view.Fill(Scalar::FromBytes(std::string(bytes, dtype.size()))));
    Scatter(Broadcast(element, layout.shape), layout, memory);
    Must(SameBits(Download(buffer), memory));

    const HostArray source = RandomBits(dtype, layout.shape, 3);
    Must(view.Write(source));
    Scatter(source, layout, memory);
    Must(SameBits(Download(buffer), memory));
  });
}

TEST_F(ViewPropertyTest, ScalMultipliesItsViewAndNothingElse) {
  ForAll(kCases, [&] {
    const DType dtype = PickOne(FloatDTypes());
    const auto alpha = PickOne<double>({-2, 0.1, 0, 1e5});
    const Layout layout = PickWritableLayout(PickShape(kMaxCount));
    const HostArray memory = GaussianArray(dtype, {CapacityFor({layout})}, 1);
    const Array buffer = Upload(memory);
    Must(Must(buffer.Strided(layout)).Scal(alpha));

    std::vector<double> values = memory.ToDoubles();
    for (const int64_t position : Positions(layout)) {
      double& x = values[position];
      x = dtype == DType::kF64 ? x * alpha : static_cast<float>(x) * static_cast<float>(alpha);
    }
    Must(SameBits(Download(buffer), MakeArray(dtype, memory.shape(), values)));
  });
}

TEST_F(ViewPropertyTest, AssignReadsAnOverlappingSourceFirst) {
  ForAll(kCases, [&] {
    const Layout to = PickWritableLayout(PickShape(kMaxCount));
    const Layout from = PickInput(to);
    HostArray memory = RandomBits(PickOne(AllDTypes()), {CapacityFor({to, from})}, 1);
    const Array buffer = Upload(memory);
    Must(Must(buffer.Strided(to)).Assign(Must(buffer.Strided(from))));
    Scatter(Broadcast(Gather(memory, from), to.shape), to, memory);
    Must(SameBits(Download(buffer), memory));
  });
}

TEST_F(ViewPropertyTest, AssignCastsBetweenAnyViews) {
  ForAll(kCases, [&] {
    const Layout to = PickWritableLayout(PickShape(kMaxCount));
    const Layout from = PickInput(to);
    const HostArray source = GaussianArray(PickOne(FloatDTypes()), {CapacityFor({from})}, 1);
    HostArray memory = GaussianArray(PickOne(FloatDTypes()), {CapacityFor({to})}, 2);
    const Array input = Upload(source);
    const Array buffer = Upload(memory);
    Must(Must(buffer.Strided(to)).Assign(Must(input.Strided(from))));
    Scatter(Cast(Broadcast(Gather(source, from), to.shape), memory.dtype()), to, memory);
    Must(SameBits(Download(buffer), memory));
  });
}

TEST_F(ViewPropertyTest, MapBroadcastsAndReadsOverlappingOperandsFirst) {
  ForAll(2 * kCases, [&] {
    const DType dtype = PickOne(FloatDTypes());
    using enum MapKind;
    const auto kind = PickOne<MapKind>({kAdd, kSubtract, kMultiply, kDivide, kMinimum, kMaximum,
                                        kPower, kNegate, kAbs, kSqrt, kExp, kLog});
    const Layout out = PickWritableLayout(PickShape(kMaxCount));
    Layout a = PickInput(out);
    Layout b = PickInput(out);
    // One operand has the whole shape.
    Layout& whole = IsBinary(kind) && Pick(0, 1) == 1 ? b : a;
    whole = Must(whole.BroadcastTo(out.shape));
    HostArray memory = Sixteenths(dtype, CapacityFor({out, a, b}));

    const HostArray expected = ModelMap(
        kind, {Broadcast(Gather(memory, a), out.shape), Broadcast(Gather(memory, b), out.shape)});
    const bool exact = kind != kPower && kind != kExp && kind != kLog;
    const double tolerance = exact ? 0 : (dtype.size() == 2 ? 2 : 16) * Epsilon(dtype);
    const double absolute = !exact && dtype == DType::kF16 ? 0x1p-24 : kEitherZero;

    const Array buffer = Upload(memory);
    const ArrayView left = Must(buffer.Strided(a));
    std::optional<ArrayView> right;
    if (IsBinary(kind)) right = Must(buffer.Strided(b));
    Must(SameValues(Download(Map(kind, left, right)), expected, tolerance, absolute));
    Must(MapInto(Must(buffer.Strided(out)), kind, left, right));
    Scatter(expected, out, memory);
    Must(SameValues(Download(buffer), memory, tolerance, absolute));
  });
}

TEST_F(ViewPropertyTest, MatmulFollowsNumPyForVectorsAndBatches) {
  ForAll(kCases, [&] {
    const auto dtype = PickOne<DType>({DType::kF32, DType::kF64});
    const std::vector<int64_t> extents = {1, 2, 3, 4, 7, 16, 33, 0};
    const int64_t inner = PickOne(extents);
    const bool a_is_vector = Pick(0, 4) == 4;
    const bool b_is_vector = Pick(0, 4) == 4;
    const int64_t rows = a_is_vector ? 1 : PickOne(extents);
    const int64_t columns = b_is_vector ? 1 : PickOne(extents);
    const auto widest = PickOne<Shape>({{}, {3}, {2, 3}, {2, 1, 2}, {0}});
    const Shape a_batch = a_is_vector ? Shape{} : PickNarrower(widest);
    const Shape b_batch = b_is_vector ? Shape{} : PickNarrower(widest);
    const Layout a =
        PickReadableLayout(a_is_vector ? Shape{inner} : Concat(a_batch, {rows, inner}));
    const Layout b =
        PickReadableLayout(b_is_vector ? Shape{inner} : Concat(b_batch, {inner, columns}));
    const HostArray memory = Sixteenths(dtype, CapacityFor({a, b}));

    Shape shape = Must(BroadcastShapes(a_batch, b_batch));
    const HostArray right = Reshaped(Gather(memory, b), Concat(b_batch, {inner, columns}));
    const HostArray product = Product(Broadcast(Gather(memory, a), Concat(shape, {rows, inner})),
                                      Broadcast(right, Concat(shape, {inner, columns})));
    if (!a_is_vector) shape.push_back(rows);
    if (!b_is_vector) shape.push_back(columns);

    const Array buffer = Upload(memory);
    Must(SameValues(Download(Matmul(Must(buffer.Strided(a)), Must(buffer.Strided(b)))),
                    Reshaped(product, shape), 0, kEitherZero));
  });
}

}  // namespace
}  // namespace linalgd::test
