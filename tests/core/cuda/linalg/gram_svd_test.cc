// Called directly, since a slower routine would otherwise make up for its faults.

#include "core/cuda/linalg/spectral/gram_svd.h"

#include <gtest/gtest.h>

#include <vector>

#include "core/ops/elementwise.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/spectra.h"

namespace linalgd::core {
namespace {

using test::Must;
using GramSvdTest = GpuTest;

TEST_F(GramSvdTest, PassesTheProbeOnEachKindOfMatrix) {
  for (const int64_t n : {129, 300}) {
    const std::vector<test::HardMatrix> kinds = test::HardMatrices(Method::kSvd, DType::kF32, n, n);
    std::vector<HostArray> items;
    items.reserve(kinds.size());
    for (const test::HardMatrix& kind : kinds) items.push_back(kind.a);
    const Buffer input = Must(Buffer::FromHost(stream(), test::Stack(items)));
    const View a = input.view();
    Factors f = {Method::kSvd, DType::kF32, std::ssize(kinds), n, n};
    Must(f.Allocate(stream()));
    const Memory matrices = Must(stream().Allocate(ByteCount(f.dtype, a.shape())));
    const Memory magnitudes = Must(stream().Allocate(f.count * sizeof(uint32_t)));
    Must(stream().Clear(magnitudes));
    const Piece<float> piece = {
        static_cast<CudaStream&>(stream()), a, f, 0, f.count, matrices.as<float>(),
        magnitudes.as<uint32_t>()};
    Must(SvdByGram(piece));
    const std::vector<double> ratios = Must(piece.Check());
    for (size_t i = 0; i < kinds.size(); ++i) EXPECT_LT(ratios[i], 1) << kinds[i].name << ", " << n;

    Must(Fill(stream(), piece.Only(2).info_view(), 5));
    const std::vector<double> doubted = Must(piece.Check());
    EXPECT_LT(doubted[1], 1);
    EXPECT_EQ(doubted[2], kWorstRatio);
  }
}

}  // namespace
}  // namespace linalgd::core
