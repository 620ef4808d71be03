#include "core/program/overlap.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/generators.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

TEST(OverlapTest, NeverMissesASharedElement) {
  ForAll(3000, [] {
    const Layout a = PickReadableLayout(PickShape(12));
    Layout b = Pick(0, 1) == 0 ? a : PickReadableLayout(PickShape(12));
    b.offset += Pick(0, 6);
    const std::vector<int64_t> in_a = Positions(a);
    const std::vector<int64_t> in_b = Positions(b);
    Must(core::MayOverlap(a, b) || std::ranges::find_first_of(in_a, in_b) == in_a.end());
  });
}

TEST(OverlapTest, TellsColumnsAndBlocksApart) {
  const Layout matrix = Layout::Contiguous({4, 6});
  EXPECT_FALSE(core::MayOverlap(matrix.Indexed(1, 0), matrix.Indexed(1, 5)));
  EXPECT_FALSE(core::MayOverlap(matrix.Sliced(1, 0, 2), matrix.Sliced(1, 5, 4, -1)));
  EXPECT_FALSE(core::MayOverlap(matrix.Sliced(1, 0, 3, 2), matrix.Sliced(1, 1, 3, 2)));
}

}  // namespace
}  // namespace linalgd::test
