#include "server/app/devices.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "tests/client/io/test_files.h"

namespace linalgd::server {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// A machine of files in a folder.
class CpuFallbackTest : public testing::Test {
 protected:
  void AddFile(const std::string& name, const std::string& text = "") {
    const std::filesystem::path path = root() / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  void AddCard(const std::string& slot, const std::string& vendor, const std::string& kind) {
    AddFile("sys/bus/pci/devices/" + slot + "/vendor", vendor);
    AddFile("sys/bus/pci/devices/" + slot + "/class", kind);
  }

  // The level and the text.
  std::string Logged() {
    std::ostringstream log;
    const auto logger = std::make_shared<spdlog::logger>(
        "test", std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
    logger->set_pattern("%l: %v");
    const std::shared_ptr<spdlog::logger> usual = spdlog::default_logger();
    spdlog::set_default_logger(logger);
    LogCpuFallback(absl::FailedPreconditionError("the driver is too old"), root());
    spdlog::set_default_logger(usual);
    return log.str();
  }

 private:
  std::filesystem::path root() const { return folder_.Path("root"); }

  test::ScratchFolder folder_;
};

TEST_F(CpuFallbackTest, IsNoWarningWithoutAnNvidiaGpu) {
  EXPECT_EQ(Logged(), "info: falling back to the CPU: the driver is too old\n");
  AddCard("0000:00:02.0", "0x8086", "0x030000");
  AddCard("0000:00:03.0", "0x10de", "0x068000");
  EXPECT_THAT(Logged(), StartsWith("info"));
}

TEST_F(CpuFallbackTest, WarnsWithTheCauseOfAGpuThatHasNoDriver) {
  AddCard("0000:00:02.0", "0x8086", "0x030000");
  AddCard("0000:01:00.0", "0x10de", "0x030200");
  EXPECT_THAT(Logged(), testing::AllOf(StartsWith("warning"), HasSubstr("the driver is too old"),
                                       HasSubstr("--device cpu")));
}

TEST_F(CpuFallbackTest, WarnsInASandboxThatHasTheDriversFilesAlone) {
  AddFile("dev/nvidiactl");
  EXPECT_THAT(Logged(), StartsWith("warning"));
}

}  // namespace
}  // namespace linalgd::server
