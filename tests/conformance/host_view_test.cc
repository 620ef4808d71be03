// Uploads from and downloads into the caller's memory, with any strides.
#include <vector>

#include "tests/conformance/model.h"
#include "tests/support/generators.h"

namespace linalgd::test {
namespace {

template <typename View>
View In(HostArray& memory, const Layout& layout) {
  return {memory.dtype(), memory.bytes().data() + layout.offset * memory.dtype().size(),
          layout.shape, layout.strides};
}

class HostViewTest : public PrimitiveTest {
 protected:
  void CheckWrite(DType dtype, const Layout& local, const Layout& remote) {
    HostArray source = RandomBits(dtype, {CapacityFor({local})}, 1);
    HostArray memory = RandomBits(dtype, {CapacityFor({remote})}, 2);
    const Operand x = Place(remote, memory);
    Must(x.view.WriteFrom(In<HostView>(source, local)));
    Scatter(Gather(source, local), remote, memory);
    Must(SameBits(Download(x.buffer), memory));
  }

  void CheckRead(DType dtype, const Layout& local, const Layout& remote) {
    const Operand x = Place(remote, RandomBits(dtype, {CapacityFor({remote})}, 1));
    HostArray memory = RandomBits(dtype, {CapacityFor({local})}, 2);
    HostArray expected = memory;
    Must(x.view.ReadTo(In<MutableHostView>(memory, local)));
    Scatter(x.elements, local, expected);
    Must(SameBits(memory, expected));
  }
};

TEST_F(HostViewTest, AnyStridesMoveTheirElementsAndNothingElse) {
  ForAll(300, [&] {
    const DType dtype = PickOne(AllDTypes());
    const Shape shape = PickShape(5000);
    const Layout read = PickReadableLayout(shape);
    const Layout written = PickWritableLayout(shape);
    CheckWrite(dtype, read, written);
    CheckRead(dtype, written, read);
  });
}

TEST_F(HostViewTest, LargeTransfersMaySplitRunsAndElements) {
  const DType dtype = Must(DType::Opaque(24));
  const Shape shape = {701, 601};
  const Layout rows = Layout::Contiguous(shape);
  for (const Layout& local : {Layout{0, shape, {1, 701}}, Layout{3, shape, {1, 705}},
                              Layout{600, shape, {601, -1}}, Layout{0, shape, {2, 1403}}}) {
    SCOPED_TRACE(local);
    CheckWrite(dtype, local, rows);
    CheckRead(dtype, local, rows);
  }
  CheckWrite(dtype, {0, shape, {1, 0}}, rows);
}

TEST_F(HostViewTest, ColumnMajorMemoryGivesTheSameMatrix) {
  const std::vector<float> columns = {1, 4, 2, 5, 3, 6};
  const Array x = Must(session().Upload({columns.data(), {2, 3}, {1, 2}}));
  EXPECT_TRUE(SameBits(Download(x.Reshape({6})), MakeArray(DType::kF32, {6}, {1, 2, 3, 4, 5, 6})));
}

TEST_F(HostViewTest, RefusesMemoryThatDoesNotFitAndLeavesItAlone) {
  const Array x = Must(session().Zeros({2, 3}));
  std::vector<double> memory(6, 7);
  double* const data = memory.data();
  EXPECT_TRUE(Refused(x.ReadTo({data, {3, 2}, {2, 1}}), kInvalidArgument, {"[2, 3]", "[3, 2]"}));
  EXPECT_TRUE(Refused(x.ReadTo({data, {2, 3}, {1}}), kInvalidArgument, {"stride"}));
  EXPECT_TRUE(Refused(x.ReadTo({data, {2, 3}, {1, 1}}), kInvalidArgument, {"overlap"}));
  EXPECT_TRUE(
      Refused(x.WriteFrom({DType::kF64, nullptr, {2, 3}, {3, 1}}), kInvalidArgument, {"null"}));
  EXPECT_TRUE(Refused(session().Upload({data, {2, -3}, {3, 1}}), kInvalidArgument, {"-3"}));
  EXPECT_EQ(memory, std::vector<double>(6, 7));
}

}  // namespace
}  // namespace linalgd::test
