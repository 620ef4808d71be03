// The kernels whose blocks talk to each other, without the vendor's routines that otherwise run
// between them, so that racecheck can watch them.

#include <gtest/gtest.h>

#include <vector>

#include "core/cuda/linalg/lu/lu_panel.h"
#include "core/cuda/linalg/triangular/triangle_tiles.h"
#include "core/cuda/runtime/cuda_status.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/ops/host_copy.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/ratios.h"

namespace linalgd::core {
namespace {

using test::Must;

class ClusterKernelsTest : public GpuTest {
 protected:
  int largest_cluster() { return static_cast<CudaStream&>(stream()).gpu().largest_cluster; }

  kernels::WaitLimit wait_limit() {
    return static_cast<CudaStream&>(stream()).owner().wait_limit();
  }

  template <typename T>
  static T* DataOf(const Buffer& buffer) {
    return reinterpret_cast<T*>(buffer.view().data());
  }

  // An LU of panels, row moves and updates alone.
  HostArray PackedLu(const HostArray& a, int cluster, const Buffer& permutation) {
    const int n = static_cast<int>(a.shape()[0]);
    const Buffer packed = Must(Buffer::FromHost(stream(), a));
    const Buffer moves = Must(
        Buffer::Zeros(stream(), {DType::kU8, {kernels::kMostPanels * sizeof(kernels::RowMoves)}}));
    const kernels::LuBatch<double> batch = {
        DataOf<double>(packed),           1,           n, DataOf<int32_t>(permutation),
        DataOf<kernels::RowMoves>(moves), wait_limit()};
    cudaStream_t queue = QueueOf(stream());
    const auto launched = [](cudaError_t error) { Must(CudaStatus(error, "launching")); };
    launched(kernels::LaunchIdentityPermutations(queue, batch.permutations, 1, n));
    for (int top = 0, width = 0; top < n; top += width) {
      width = kernels::PanelWidth(n, top, cluster);
      launched(kernels::LaunchLuPanel(queue, batch, top, cluster));
      launched(kernels::LaunchRowMoves(queue, batch, top, width, n, 0, n));
      if (top + width < n) launched(kernels::LaunchPanelUpdate(queue, batch, top, width, n));
    }
    return Must(ToHost(stream(), packed.view()));
  }

  // The lower triangle with ones on the diagonal, or the upper one.
  static HostArray TriangleOf(const HostArray& packed, bool lower) {
    const int64_t n = packed.shape()[0];
    std::vector<double> values = packed.ToDoubles();
    for (int64_t i = 0; i < n * n; ++i) {
      if (lower == (i / n <= i % n)) values[i] = i / n == i % n ? 1 : 0;
    }
    return test::MakeArray(DType::kF64, packed.shape(), values);
  }

  static HostArray TameTriangle(int order) {
    std::vector<double> values = test::GaussianArray(DType::kF64, {order, order}, 1).ToDoubles();
    for (double& value : values) value /= order;
    return TriangleOf(test::MakeArray(DType::kF64, {order, order}, values), true);
  }

  absl::StatusOr<HostArray> ChainSolve(const HostArray& l, const HostArray& b,
                                       kernels::WaitLimit limit) {
    const int order = static_cast<int>(b.shape()[0]);
    const int columns = static_cast<int>(b.shape()[1]);
    const Buffer matrix = Must(Buffer::FromHost(stream(), l));
    const kernels::Triangles<double> triangle = {
        {DataOf<double>(matrix), 0, order, 1}, order, true, true};
    const kernels::Chain<double> chain = {.sweeps = {{triangle}}, .limit = limit};
    const Buffer x = Must(Buffer::FromHost(stream(), b));
    const Memory work = Must(stream().Allocate(kernels::ChainWorkBytes(chain, columns)));
    const kernels::ChainSides<double> sides = {DataOf<double>(x), DataOf<double>(x), columns};
    Must(CudaStatus(
        kernels::LaunchChainSolve(QueueOf(stream()), chain, sides, work.data(), largest_cluster()),
        "launching"));
    return ToHost(stream(), x.view());
  }
};

TEST_F(ClusterKernelsTest, PanelsOfSeveralBlocksFactorize) {
  if (largest_cluster() < 4) GTEST_SKIP() << "this GPU has no clusters";
  constexpr int64_t kOrder = 300;
  const HostArray a = test::GaussianArray(DType::kF64, {kOrder, kOrder}, 1);
  const Buffer permutation = Must(Buffer::Zeros(stream(), {DType::kI32, {kOrder}}));
  const HostArray packed = PackedLu(a, 4, permutation);
  EXPECT_LT(test::LuRatio(a, TriangleOf(packed, true), TriangleOf(packed, false),
                          Must(ToHost(stream(), permutation.view()))),
            test::kRatioLimit);
}

TEST_F(ClusterKernelsTest, AChainOfSeveralClustersSolves) {
  const HostArray l = TameTriangle(600);
  // One count for each width of a block.
  for (const int columns : {1, 5, 411}) {
    const HostArray b = test::GaussianArray(DType::kF64, {600, columns}, 2);
    EXPECT_LT(test::SolveRatio(l, Must(ChainSolve(l, b, wait_limit())), b), test::kRatioLimit);
  }
}

TEST_F(ClusterKernelsTest, AWaitThatRunsOutIsAnErrorOfItsStreamAlone) {
  kernels::WaitLimit impatient = wait_limit();
  impatient.polls = 0;
  EXPECT_TRUE(test::Refused(
      ChainSolve(TameTriangle(600), test::GaussianArray(DType::kF64, {600, 5}, 2), impatient),
      absl::StatusCode::kInternal, {"wait"}));
  EXPECT_FALSE(stream().Synchronize().ok());
  EXPECT_TRUE(Must(device().NewStream({}))->Synchronize().ok());
}

}  // namespace
}  // namespace linalgd::core
