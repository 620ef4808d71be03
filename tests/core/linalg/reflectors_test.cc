#include "core/linalg/reflectors.h"

#include <gtest/gtest.h>

#include "core/cpu/cpu_device.h"
#include "core/ops/host_copy.h"
#include "tests/support/matchers.h"
#include "tests/support/ratios.h"
#include "tests/support/test_matrices.h"

namespace linalgd::core {
namespace {

using test::Must;

TEST(ReflectorsTest, RebuiltOnesGiveTheSameFactors) {
  const auto device = NewCpuDevice();
  const auto stream = Must(device->NewStream({}));
  const auto part = [&](const Factorization& f, Part which) {
    return Must(ToHost(*stream, Must(f.Extract(*stream, which)).view()));
  };
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    for (const auto& [rows, columns] : {std::pair(2, 1), {14, 7}, {300, 40}}) {
      for (const test::TestMatrix& matrix : test::TestMatrices(Method::kQr, dtype, rows, columns)) {
        SCOPED_TRACE(absl::StrCat(dtype.name(), " ", rows, " ", Name(matrix.kind)));
        const Buffer a = Must(Buffer::FromHost(*stream, matrix.a));
        const auto qr = Must(Factorization::Compute(*stream, Method::kQr, a.view()));
        const auto rebuilt =
            Must(Factorization::Adopt(*stream, qr->type(), Must(RebuildReflectors(*stream, *qr))));
        const HostArray q = part(*rebuilt, Part::kQ);
        const HostArray r = part(*rebuilt, Part::kR);
        EXPECT_TRUE(test::SameBits(r, part(*qr, Part::kR)));
        EXPECT_TRUE(test::SameValues(q, part(*qr, Part::kQ), 0, 30 * dtype.epsilon()));
        EXPECT_LT(test::QrRatio(matrix.a, q, r), test::kRatioLimit);
        EXPECT_TRUE(test::SameBits(Must(ToHost(*stream, rebuilt->Info())),
                                   Must(ToHost(*stream, qr->Info()))));
      }
    }
  }
}

}  // namespace
}  // namespace linalgd::core
