#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <string_view>
#include <utility>

#include "core/cuda/cuda_device.h"

namespace linalgd::core {

// A test with a stream of its own on the first GPU. Without a GPU it is skipped, or with
// LINALGD_REQUIRE_GPU=1 it fails. LINALGD_TEST_COLD leaves out the warm-up.
class GpuTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!Opened().ok()) {
      const char* const required = std::getenv("LINALGD_REQUIRE_GPU");
      if (required != nullptr && std::string_view(required) == "1") FAIL() << Opened().status();
      GTEST_SKIP() << "no GPU: " << Opened().status().message();
    }
    absl::StatusOr<std::unique_ptr<Stream>> stream = device().NewStream({});
    ASSERT_TRUE(stream.ok()) << stream.status();
    stream_ = *std::move(stream);
  }

  static Device& device() { return **Opened(); }
  Stream& stream() { return *stream_; }

 private:
  // Opened once, since that takes seconds.
  static const absl::StatusOr<std::unique_ptr<Device>>& Opened() {
    static const auto* const device =
        new auto(OpenCudaDevice(0, std::getenv("LINALGD_TEST_COLD") == nullptr));
    return *device;
  }

  std::unique_ptr<Stream> stream_;
};

}  // namespace linalgd::core
