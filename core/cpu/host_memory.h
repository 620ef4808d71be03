#pragma once

#include <cstdint>
#include <filesystem>

namespace linalgd::core {

// The bytes that this process may use: the machine's memory, or the lowest limit of its control
// group and that group's ancestors, of version 1 or 2. `root` holds proc/ and sys/.
int64_t HostMemoryLimit(const std::filesystem::path& root = "/");

}  // namespace linalgd::core
