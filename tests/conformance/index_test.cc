// Take, Put and Compress, against a model that moves one element at a time.
#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "tests/conformance/model.h"
#include "tests/support/generators.h"

namespace linalgd::test {
namespace {

// The elements of `memory` at `positions`, as an array of `shape`.
HostArray Taken(const HostArray& memory, const std::vector<int64_t>& positions,
                const Shape& shape) {
  HostArray result = Must(HostArray::Zeros(memory.dtype(), shape));
  const int64_t size = memory.dtype().size();
  for (size_t i = 0; i < positions.size(); ++i) {
    std::memcpy(&result.bytes()[i * size], &memory.bytes()[positions[i] * size], size);
  }
  return result;
}

void PutInOrder(const HostArray& values, const std::vector<int64_t>& positions, HostArray& memory) {
  const int64_t size = memory.dtype().size();
  for (size_t i = 0; i < positions.size(); ++i) {
    std::memcpy(&memory.bytes()[positions[i] * size], &values.bytes()[i * size], size);
  }
}

// From `low` to `high`, both included.
std::vector<int64_t> RandomIntegers(int64_t count, int64_t low, int64_t high, uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::vector<int64_t> values(count);
  for (int64_t& value : values) value = low + engine() % (high - low + 1);
  return values;
}

class IndexTest : public PrimitiveTest {
 protected:
  struct Selection {
    std::vector<Array> buffers;
    std::vector<ArrayView> indices;
    Shape shape;
    std::vector<int64_t> positions;  // In the buffer of what is indexed.
  };

  static Shape PickIndexedShape() {
    Shape shape(Pick(1, 4));
    for (int64_t& extent : shape) extent = Pick(1, shape.size() <= 2 ? 40 : 5);
    return shape;
  }

  // Index arrays of any integer dtypes and layouts, for some of the first axes of `x`.
  Selection PickSelection(const Layout& x) {
    const int axes = Pick(1, x.rank());
    const auto places = PickOne<Shape>({{}, {1}, {7}, {0}, {3, 4}, {2, 1, 5}, {300}});
    Selection selection;
    std::vector<int64_t> starts(ElementCount(places), x.offset);
    for (int axis = 0; axis < axes; ++axis) {
      const DType dtype = PickOne(DTypesOf({TypeRule::kIntegers}));
      const int64_t extent = x.shape[axis];
      const Layout layout = PickReadableLayout(axis == 0 ? places : PickNarrower(places));
      const int64_t capacity = CapacityFor({layout});
      const HostArray memory =
          Indices({capacity},
                  RandomIntegers(capacity, IsSigned(dtype) ? -extent : 0, extent - 1, Pick(1, 99)));
      Operand index = Place(layout, Converted(memory, dtype));
      const HostArray each = Broadcast(Gather(memory, layout), places);
      for (size_t i = 0; i < starts.size(); ++i) {
        starts[i] += (each.values<int64_t>()[i] + extent) % extent * x.strides[axis];
      }
      selection.buffers.push_back(std::move(index.buffer));
      selection.indices.push_back(index.view);
    }
    const Layout block = {
        0, {x.shape.begin() + axes, x.shape.end()}, {x.strides.begin() + axes, x.strides.end()}};
    const std::vector<int64_t> within = Positions(block);
    for (const int64_t start : starts) {
      for (const int64_t position : within) selection.positions.push_back(start + position);
    }
    selection.shape = Concat(places, block.shape);
    return selection;
  }
};

TEST_F(IndexTest, TakeReadsAnyViewThroughAnyIndices) {
  ForAll(300, [&] {
    const Layout layout = PickReadableLayout(PickIndexedShape());
    const HostArray memory = RandomBits(PickOne(AllDTypes()), {CapacityFor({layout})}, 1);
    const Selection selection = PickSelection(layout);
    Must(SameBits(Download(Place(layout, memory).view.Take(selection.indices)),
                  Taken(memory, selection.positions, selection.shape)));
  });
}

TEST_F(IndexTest, PutChangesItsElementsAndNothingElseAndTheLastWins) {
  ForAll(300, [&] {
    const Layout layout = PickWritableLayout(PickIndexedShape());
    HostArray memory = RandomBits(PickOne(AllDTypes()), {CapacityFor({layout})}, 0);
    const Operand x = Place(layout, memory);
    const Selection selection = PickSelection(layout);
    const Operand values = PickOperand(memory.dtype(), PickNarrower(selection.shape), RandomBits);
    Must(x.view.Put(selection.indices, values.view));
    PutInOrder(Broadcast(values.elements, selection.shape), selection.positions, memory);
    Must(SameBits(Download(x.buffer), memory));
  });
}

TEST_F(IndexTest, TakeAndPutHandleAMillionIndicesThatRepeat) {
  constexpr int64_t kCount = 1'000'003;
  for (const int64_t extent : {1, 300, 700'001}) {
    HostArray memory = RandomBits(DType::kF32, {extent}, 1);
    const std::vector<int64_t> positions = RandomIntegers(kCount, 0, extent - 1, 2);
    const HostArray values = RandomBits(DType::kF32, {kCount}, 3);
    const Array x = Upload(memory);
    const Array index = Upload(Indices({kCount}, positions));
    EXPECT_TRUE(SameBits(Download(x.Take({index})), Taken(memory, positions, {kCount})));
    Must(x.Put({index}, Upload(values)));
    PutInOrder(values, positions, memory);
    EXPECT_TRUE(SameBits(Download(x), memory));
  }
}

TEST_F(IndexTest, TakeAndPutMoveLongRows) {
  const HostArray rows = RandomBits(DType::kU16, {3, 100'001}, 1);
  const Array x = Upload(rows);
  const Array index = Upload(Indices({3}, {2, 0, 2}));
  EXPECT_TRUE(
      SameBits(Download(x.Take({index})), Stack({Item(rows, 2), Item(rows, 0), Item(rows, 2)})));
  // The values are read before any is overwritten.
  Must(x.Put({index}, x));
  EXPECT_TRUE(SameBits(Download(x), Stack({Item(rows, 1), Item(rows, 1), Item(rows, 2)})));
}

TEST_F(IndexTest, PutCastsAndMayIndexWithItsOwnTarget) {
  const Array x = Upload(Indices({3}, {1, 2, 0}));
  Must(x.Put({x}, Upload(DType::kF64, {3}, {10.5, 20.5, 30.5})));
  EXPECT_TRUE(SameBits(Download(x), Indices({3}, {30, 10, 20})));
}

TEST_F(IndexTest, AnIndexThatDoesNotExistIsNamedAndNothingIsWritten) {
  const HostArray before = MakeArray(DType::kF64, {3}, {10, 20, 30});
  const Array x = Upload(before);
  const Array seven = Upload(DType::kF64, {}, {7});
  EXPECT_EQ(Number(x.Take({Upload(Indices({}, {-1}))})), 30);
  for (const int64_t wrong : {int64_t{3}, int64_t{-4}, int64_t{1} << 32, INT64_MAX, INT64_MIN}) {
    for (const int64_t place : {0, 50'000, 100'001}) {
      std::vector<int64_t> values(100'003, 1);
      values[place] = wrong;
      values.back() = 99;
      const Array index = Upload(Indices({100'003}, values));
      const std::string named = "index " + std::to_string(wrong) + " ";
      EXPECT_TRUE(Refused(Outcome(x.Take({index})), kOutOfRange, {named, "extent is 3"}));
      EXPECT_TRUE(Refused(Outcome(x.Put({index}, seven)), kOutOfRange, {named}));
    }
  }
  const Array largest = Must(session().Full({1}, UINT64_MAX, DType::kU64));
  EXPECT_TRUE(Refused(Outcome(x.Put({largest}, seven)), kOutOfRange, {"18446744073709551615"}));
  const Array zero = Upload(Indices({1}, {0}));
  EXPECT_TRUE(Refused(Outcome(Must(x.Slice(0, 0, 0)).Take({zero})), kOutOfRange, {"extent is 0"}));
  EXPECT_TRUE(
      Refused(Outcome(Must(x.Reshape({3, 1})).Put({zero, Upload(Indices({1}, {1}))}, seven)),
              kOutOfRange, {"axis 1"}));
  EXPECT_TRUE(SameBits(Download(x), before));
}

TEST_F(IndexTest, RefusesIndicesThatAreNoIntegersOrOfAnotherSession) {
  const Array x = Must(session().Zeros({3}));
  Session other = Connect();
  EXPECT_TRUE(Refused(x.Take({x}), kInvalidArgument, {"integer", "f64"}));
  EXPECT_TRUE(Refused(x.Take({}), kInvalidArgument, {"[3]"}));
  EXPECT_TRUE(Refused(x.Take({Must(other.Zeros({1}, DType::kI64))}), kNotFound));
  EXPECT_TRUE(Refused(x.Nonzero(), kInvalidArgument, {"bool", "f64"}));
}

using CompressTest = PrimitiveTest;

void CheckCompress(const Operand& x, const Operand& mask) {
  std::vector<int64_t> places;
  const absl::Span<const Bool> flags = mask.elements.values<Bool>();
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i]) places.push_back(i);
  }
  const Shape shape = {std::ssize(places)};
  Must(SameBits(Download(mask.view.Nonzero()), Indices(shape, places)));
  Must(SameBits(Download(x.view.Compress(mask.view)), Taken(x.elements, places, shape)));
}

TEST_F(CompressTest, SelectsFromAnyViewInRowMajorOrder) {
  ForAll(200, [&] {
    const Operand x =
        PickOperand(PickOne(DTypesOf({TypeRule::kAnyNumber})), PickShape(5000), RandomBits);
    CheckCompress(x, PickOperand(DType::kBool, x.view.shape(), SmallNumbers));
  });
}

TEST_F(CompressTest, TakesMasksOfAnyLengthAndDensity) {
  using enum DType::Kind;
  for (const DType dtype : {kU8, kF16, kF32, kI64, kC128}) {
    for (const int64_t count :
         {2047, 2049, 4096, 8193, 32'768, 32'769, dtype == kF32 ? 3'000'001 : 100'003}) {
      const Layout layout = Layout::Contiguous({count}, count % 3);
      const Operand x = Place(layout, RandomBits(dtype, {count + 2}, 1));
      // Of 1,000 elements, how many are true.
      for (const int density : {0, 1, 500, 1000}) {
        SCOPED_TRACE(testing::Message() << count << " of " << dtype.name() << ", " << density);
        HostArray mask = Must(HostArray::Zeros(kBool, {count + 2}));
        std::ranges::transform(
            RandomIntegers(count + 2, 0, 999, 2), mask.values<Bool>().begin(), [&](int64_t draw) {
              return Bool{static_cast<uint8_t>(draw < density ? 1 + draw % 255 : 0)};
            });
        CheckCompress(x, Place(layout, mask));
      }
    }
  }
}

}  // namespace
}  // namespace linalgd::test
