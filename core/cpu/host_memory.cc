#include "core/cpu/host_memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace linalgd::core {

int64_t HostMemoryLimit(const std::filesystem::path& root) {
  int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // NUMBER:CONTROLLERS:PATH, where version 2 names no controller.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    const bool is_v2 = fields[1].empty();
    if (!is_v2 && !absl::StrContains("," + fields[1] + ",", ",memory,")) continue;
    // In a container the mount may be the group itself, and the folders below it are missing.
    std::filesystem::path group = root / "sys/fs/cgroup" / fields[1];
    for (const absl::string_view name : absl::StrSplit(fields[2], '/')) {
      group /= std::string(name);
      std::ifstream file(group / (is_v2 ? "memory.max" : "memory.limit_in_bytes"));
      if (int64_t limit = 0; file >> limit) memory = std::min(memory, limit);
    }
  }
  return memory;
}

}  // namespace linalgd::core
