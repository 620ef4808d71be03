// What is decided and said when a GPU is opened. None of it needs one.

#include <gtest/gtest.h>

#include "core/cuda/runtime/gpu_model.h"
#include "core/cuda/runtime/open_failure.h"
#include "tests/support/matchers.h"

namespace linalgd::core {
namespace {

using test::kFailedPrecondition;
using test::Refused;

cudaDeviceProp Gpu(int major, int minor) {
  cudaDeviceProp gpu = {.name = "Some GPU"};
  gpu.major = major;
  gpu.minor = minor;
  gpu.sharedMemPerBlockOptin = 227 << 10;
  gpu.memoryPoolsSupported = 1;
  return gpu;
}

TEST(OpenFailureTest, TellsAMissingDriverFromAnOldOne) {
  EXPECT_TRUE(
      Refused(DriverFailure(cudaErrorInsufficientDriver, 0), kFailedPrecondition, {"missing"}));
  EXPECT_TRUE(Refused(DriverFailure(cudaErrorInsufficientDriver, 12040), kFailedPrecondition,
                      {"too old", "CUDA 12.4", "580"}));
  EXPECT_TRUE(Refused(DriverFailure(cudaErrorSystemDriverMismatch, 13000), kFailedPrecondition,
                      {"restart"}));
  EXPECT_TRUE(Refused(DriverFailure(cudaErrorNoDevice, 13000), kFailedPrecondition,
                      {"CUDA_VISIBLE_DEVICES"}));
}

TEST(OpenFailureTest, SaysHowToGetCodeForTheGpu) {
  for (const cudaError_t error :
       {cudaErrorNoKernelImageForDevice, cudaErrorUnsupportedPtxVersion}) {
    EXPECT_TRUE(Refused(KernelsFailure(error, Gpu(8, 6)), kFailedPrecondition,
                        {"8.6", "LINALGD_ALL_GPUS"}));
  }
  EXPECT_TRUE(
      Refused(KernelsFailure(cudaErrorMemoryAllocation, Gpu(8, 6)), test::kResourceExhausted));
}

TEST(OpenFailureTest, BlamesOnlyAFeatureThatTheGpuLacks) {
  const absl::Status failure = absl::InternalError("not supported");
  EXPECT_EQ(WithMissingFeature(failure, Gpu(7, 5)), failure);
  EXPECT_TRUE(Refused(WithMissingFeature(failure, Gpu(7, 0)), kFailedPrecondition,
                      {"Some GPU", "7.0", "7.5"}));
  cudaDeviceProp fraction = Gpu(8, 0);
  fraction.memoryPoolsSupported = 0;
  EXPECT_TRUE(Refused(WithMissingFeature(failure, fraction), failure.code(),
                      {"no memory pools", "not supported"}));
}

TEST(GpuModelTest, AGpuIsItselfUnlessAsked) {
  const GpuModel hopper = GpuModel::Of(Gpu(9, 0));
  EXPECT_EQ(hopper.architecture, 90);
  EXPECT_EQ(hopper.shared_bytes, 227 << 10);
  EXPECT_FALSE(hopper.emulated);

  const GpuModel l4 = test::Must(Emulate("l4", hopper, 80));
  EXPECT_EQ(l4.architecture, 89);
  EXPECT_EQ(l4.shared_bytes, 99 << 10);
  EXPECT_TRUE(l4.emulated);
}

TEST(GpuModelTest, RefusesWhatWouldNotTakeTheOlderPaths) {
  const GpuModel hopper = GpuModel::Of(Gpu(9, 0));
  EXPECT_TRUE(
      Refused(Emulate("v100", hopper, 75), test::kInvalidArgument, {"v100", "t4, a100, l4"}));
  EXPECT_TRUE(Refused(Emulate("t4", hopper, 90), kFailedPrecondition, {"bin/ptx75"}));
  EXPECT_TRUE(Refused(Emulate("l4", {80, 163 << 10}, 80), kFailedPrecondition, {"older"}));
  EXPECT_TRUE(
      Refused(Emulate("a100", {120, 99 << 10}, 80), kFailedPrecondition, {"shared memory"}));
}

}  // namespace
}  // namespace linalgd::core
