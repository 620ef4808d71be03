#include "core/cpu/host_memory.h"

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "tests/client/io/test_files.h"

namespace linalgd::test {
namespace {

// `limits` are the texts of files under /sys/fs/cgroup, by their paths.
int64_t LimitWith(const std::string& groups, const std::map<std::string, std::string>& limits) {
  const ScratchFolder root;
  const auto write = [&](const std::string& path, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root.Path(path)).parent_path());
    root.Write(path, text + "\n");
  };
  write("proc/self/cgroup", groups);
  for (const auto& [path, text] : limits) write("sys/fs/cgroup/" + path, text);
  return core::HostMemoryLimit(root.Path(""));
}

TEST(HostMemoryTest, IsTheLowestLimitOfTheOwnGroupAndItsAncestors) {
  for (const auto& [slice, unit] : {std::pair("max", "1000"), {"1000", "max"}, {"1000", "2000"}}) {
    EXPECT_EQ(LimitWith("0::/a.slice/b:c.service", {{"a.slice/memory.max", slice},
                                                    {"a.slice/b:c.service/memory.max", unit},
                                                    {"a.slice/other.service/memory.max", "10"}}),
              1000);
  }
}

TEST(HostMemoryTest, FollowsTheMemoryControllerOfVersionOne) {
  EXPECT_EQ(LimitWith("5:cpu,cpuacct:/other\n4:memory:/a/b\n0::/other",
                      {{"memory/memory.limit_in_bytes", "9223372036854771712"},
                       {"memory/a/memory.limit_in_bytes", "1000"},
                       {"memory/a/b/memory.limit_in_bytes", "2000"},
                       {"memory/other/memory.limit_in_bytes", "10"}}),
            1000);
}

TEST(HostMemoryTest, InAContainerIsTheLimitOfTheMount) {
  EXPECT_EQ(LimitWith("0::/", {{"memory.max", "1000"}}), 1000);
  EXPECT_EQ(LimitWith("4:memory:/docker/abc", {{"memory/memory.limit_in_bytes", "1000"}}), 1000);
}

TEST(HostMemoryTest, IsAtMostTheMachines) {
  const int64_t machine = LimitWith("", {});
  EXPECT_GT(machine, 1 << 20);
  EXPECT_EQ(LimitWith("0::/a", {{"a/memory.max", "max"}}), machine);
  EXPECT_EQ(LimitWith("0::/a", {{"a/memory.max", "9223372036854771712"}}), machine);
}

}  // namespace
}  // namespace linalgd::test
