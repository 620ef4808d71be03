#pragma once

#include <memory>
#include <string>

#include "core/runtime/device.h"

namespace linalgd::core {

// The host's cores, through OpenBLAS and LAPACKE. Its streams do their work in the calling thread.
std::unique_ptr<Device> NewCpuDevice(std::string id = "cpu");

}  // namespace linalgd::core
