// Memory, transfers, and streams that share a GPU.

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <latch>
#include <thread>

#include "core/cuda/runtime/cuda_status.h"
#include "core/cuda/runtime/cuda_stream.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"
#include "core/runtime/bridge.h"
#include "tests/core/cuda/gpu_test.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"
#include "tests/support/test_matrices.h"

namespace linalgd::core {
namespace {

using test::Must;
using test::Refused;
using test::SameBits;

using GpuDeviceTest = GpuTest;

// Holds a stream up, as a long kernel would, while it lives.
class Blockage {
 public:
  explicit Blockage(Stream& stream) {
    const auto wait = [](void* data) {
      const std::unique_ptr<std::future<void>> lifted(static_cast<std::future<void>*>(data));
      lifted->wait_for(std::chrono::seconds(10));
    };
    EXPECT_EQ(cudaLaunchHostFunc(QueueOf(stream), wait, new auto(lift_.get_future())), cudaSuccess);
  }

 private:
  std::promise<void> lift_;
};

bool IsBusy(Stream& stream) { return cudaStreamQuery(QueueOf(stream)) == cudaErrorNotReady; }

HostArray RoundTrip(Stream& stream, const HostArray& array) {
  return Must(ToHost(stream, Must(Buffer::FromHost(stream, array)).view()));
}

TEST(CudaStatusTest, TellsALostDeviceFromALackOfMemory) {
  EXPECT_TRUE(Refused(CudaStatus(cudaErrorIllegalAddress, "scal"), absl::StatusCode::kUnavailable,
                      {"lost", "scal"}));
  EXPECT_TRUE(Refused(CudaStatus(cudaErrorMemoryAllocation, "scal"), test::kResourceExhausted));
}

TEST(CudaStatusTest, EveryErrorAfterWhichTheProcessMustEndIsALostDevice) {
  for (const cudaError_t error :
       {cudaErrorAssert, cudaErrorContained, cudaErrorExternalDevice, cudaErrorHardwareStackError,
        cudaErrorIllegalAddress, cudaErrorIllegalInstruction, cudaErrorInvalidAddressSpace,
        cudaErrorInvalidPc, cudaErrorLaunchFailure, cudaErrorLaunchTimeout,
        cudaErrorMisalignedAddress, cudaErrorMpsClientTerminated, cudaErrorTensorMemoryLeak}) {
    EXPECT_TRUE(Refused(CudaStatus(error, "scal"), absl::StatusCode::kUnavailable, {"lost"}))
        << cudaGetErrorName(error);
  }
}

TEST(OpenCudaDeviceTest, SaysWhyAGpuCannotBeUsed) {
  const absl::Status status = OpenCudaDevice(1000).status();
  EXPECT_FALSE(status.ok());
  EXPECT_NE(status.message().find("GPU"), std::string::npos);
}

TEST_F(GpuDeviceTest, TransfersOfAnySizeRoundTrip) {
  for (const int64_t size : {0, 1, 128 << 10, (128 << 10) + 1, 1 << 20, (70 << 20) + 3}) {
    const HostArray bytes = test::RandomBits(DType::kU8, {size}, size);
    EXPECT_TRUE(SameBits(RoundTrip(stream(), bytes), bytes)) << size;
  }
}

TEST_F(GpuDeviceTest, ThreadsTransferOnOneStreamAtOnce) {
  const HostArray bytes = test::RandomBits(DType::kU8, {60, (1 << 20) + 1}, 1);
  const Buffer buffer = Must(Buffer::Uninitialized(stream(), {DType::kU8, bytes.shape()}));
  HostArray back = Must(HostArray::Zeros(DType::kU8, bytes.shape()));
  const int64_t piece = bytes.shape()[1];
  {
    std::vector<std::jthread> threads;
    for (int64_t at = 0; at < std::ssize(bytes.bytes()); at += piece) {
      threads.emplace_back([&, at] {
        std::byte* const place = buffer.view().data() + at;
        EXPECT_TRUE(stream().Upload(bytes.bytes().subspan(at, piece), place).ok());
        EXPECT_TRUE(stream().Download(place, back.bytes().subspan(at, piece)).ok());
      });
    }
  }
  EXPECT_TRUE(SameBits(back, bytes));
}

TEST_F(GpuDeviceTest, AStuckStreamDoesNotStarveTheTransfersOfOthers) {
  const std::unique_ptr<Stream> stuck = Must(device().NewStream({}));
  const HostArray large = test::RandomBits(DType::kU8, {64 << 20}, 1);
  const HostArray small = test::RandomBits(DType::kU8, {100}, 2);
  const Buffer target = Must(Buffer::Uninitialized(*stuck, {DType::kU8, large.shape()}));
  RoundTrip(stream(), large);
  std::vector<std::jthread> uploaders;
  const Blockage blockage(*stuck);
  uploaders.emplace_back(
      [&] { EXPECT_TRUE(stuck->Upload(large.bytes(), target.view().data()).ok()); });
  uploaders.emplace_back([&] {
    for (int i = 0; i < 300; ++i)
      EXPECT_TRUE(stuck->Upload(small.bytes(), target.view().data()).ok());
  });
  EXPECT_TRUE(SameBits(RoundTrip(stream(), large), large));
  EXPECT_TRUE(SameBits(RoundTrip(stream(), small), small));
  EXPECT_TRUE(IsBusy(*stuck));
}

TEST_F(GpuDeviceTest, RunningOutOfMemoryLeavesTheStreamUsable) {
  const int64_t size = 2 * device().usable_memory() + (int64_t{200} << 30);
  EXPECT_TRUE(Refused(stream().Allocate(size), test::kResourceExhausted, {absl::StrCat(size)}));
  EXPECT_TRUE(device().Health().ok());
  const Buffer zeros = Must(Buffer::Zeros(stream(), {DType::kF32, {2}}));
  EXPECT_EQ(Must(ToHost(stream(), zeros.view())).ToDoubles(), std::vector<double>(2));
}

TEST_F(GpuDeviceTest, MemoryOutlivesItsStreamAndCountsUntilFreed) {
  const auto quota = std::make_shared<Quota>("the limit", 4096);
  std::unique_ptr<Stream> owner = Must(device().NewStream({quota}));
  const HostArray bytes = test::RandomBits(DType::kU8, {4096}, 1);
  std::optional<Buffer> buffer = Must(Buffer::FromHost(*owner, bytes));
  EXPECT_TRUE(Refused(owner->Allocate(1), test::kResourceExhausted, {"the limit"}));
  Must(owner->Synchronize());
  owner.reset();
  EXPECT_TRUE(SameBits(Must(ToHost(stream(), buffer->view())), bytes));
  std::jthread([&] { buffer.reset(); }).join();
  EXPECT_EQ(quota->used(), 0);
}

TEST_F(GpuDeviceTest, StreamsSideBySideGiveTheBitsOfOneAlone) {
  constexpr int kStreams = 32;
  // The last is large enough to be factorized in the background.
  const std::pair<Method, int64_t> cases[] = {
      {Method::kLu, 700}, {Method::kCholesky, 700}, {Method::kQr, 700}, {Method::kLu, 2077}};
  for (const auto& [method, n] : cases) {
    const Buffer a =
        Must(Buffer::FromHost(stream(), test::RandomMatrices(method, DType::kF64, {n, n})));
    const auto solve = [&](Stream& on, const Factorization& f, int64_t count) {
      return Must(ToHost(on, Must(f.Solve(on, a.view({n, count}))).view()));
    };
    const auto shared = Must(Factorization::Compute(stream(), method, a.view()));
    std::vector<HostArray> alone;
    for (const int64_t count : {1, 5, 70}) alone.push_back(solve(stream(), *shared, count));
    std::latch start(kStreams);
    std::vector<std::jthread> threads;
    threads.reserve(kStreams);
    for (int i = 0; i < kStreams; ++i) {
      threads.emplace_back([&, method = method] {
        const std::unique_ptr<Stream> own = Must(device().NewStream({}));
        start.arrive_and_wait();
        for (const HostArray& x : alone) {
          const auto mine = Must(Factorization::Compute(*own, method, a.view()));
          EXPECT_TRUE(SameBits(solve(*own, *shared, x.shape()[1]), x)) << Name(method);
          EXPECT_TRUE(SameBits(solve(*own, *mine, x.shape()[1]), x)) << Name(method);
        }
      });
    }
  }
}

TEST_F(GpuDeviceTest, ACopiedFactorizationOutlivesItsOriginal) {
  const std::pair<Method, Shape> cases[] = {{Method::kLu, {333, 333}},
                                            {Method::kCholesky, {333, 333}},
                                            {Method::kQr, {16'500, 5}},
                                            {Method::kQr, {262'500, 5}}};
  for (const auto& [method, shape] : cases) {
    const Buffer a =
        Must(Buffer::FromHost(stream(), test::RandomMatrices(method, DType::kF64, shape)));
    const auto solve = [&, rows = shape[0]](Stream& on, const Factorization& f) {
      return Must(ToHost(on, Must(f.Solve(on, a.view({rows, 2}))).view()));
    };
    auto original = Must(Factorization::Compute(stream(), method, a.view()));
    const HostArray expected = solve(stream(), *original);
    const std::unique_ptr<Stream> other = Must(device().NewStream({}));
    const auto copy = Must(original->CopyOver(Bridge(stream(), *other)));

    // Other factors of the same sizes take over the memory of the original.
    original.reset();
    const Buffer zeros = Must(Buffer::Zeros(stream(), a.type()));
    original = Must(Factorization::Compute(stream(), method, zeros.view()));
    Must(stream().Synchronize());
    EXPECT_TRUE(SameBits(solve(*other, *copy), expected)) << Name(method);
  }
}

TEST_F(GpuDeviceTest, HeavyWorkKeepsItsPlaceInTheOrder) {
  constexpr int64_t kOrder = 4096;
  const Buffer a = Must(Buffer::Zeros(stream(), {DType::kF32, {kOrder, kOrder}}));
  Must(Matmul(stream(), a.view(), a.view()));
  std::optional<Blockage> blockage(stream());
  Must(Fill(stream(), a.view(), 1));
  const Buffer product = Must(Matmul(stream(), a.view(), a.view()));
  Must(Fill(stream(), a.view(), 0));
  const Buffer least = Must(Reduce(stream(), ReduceKind::kMin, product.view()));
  blockage.reset();
  EXPECT_EQ(Must(ToHost(stream(), least.view())).ToDoubles()[0], kOrder);
}

TEST_F(GpuDeviceTest, MeansDoNotWaitForTheFactorizationOfAnotherStream) {
  const std::unique_ptr<Stream> other = Must(device().NewStream({}));
  const Buffer a = Must(Buffer::Zeros(*other, {DType::kF64, {2048, 2048}}));
  const Buffer x = Must(Buffer::Zeros(stream(), {DType::kF32, {1 << 20}}));
  std::jthread factorizer;
  const Blockage blockage(*other);
  factorizer = std::jthread(
      [&] { EXPECT_TRUE(Factorization::Compute(*other, Method::kLu, a.view()).ok()); });
  for (int i = 0; i < 10; ++i) {
    const Buffer mean = Must(Reduce(stream(), ReduceKind::kMean, x.view()));
    EXPECT_EQ(Must(ToHost(stream(), mean.view())).ToDoubles()[0], 0);
  }
  EXPECT_TRUE(IsBusy(*other));
}

}  // namespace
}  // namespace linalgd::core
