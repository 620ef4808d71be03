// Which kernel serves which problem. Nothing means that the vendor's routine does.
#pragma once

#include <cstdint>
#include <optional>

#include "core/cuda/batched/kernel_spec.h"
#include "core/factors.h"

namespace linalgd::core::batched {

// Reads the method, the dtype and the sizes of `factors`.
std::optional<KernelSpec> ChooseFactorKernel(const Factors& factors);

}  // namespace linalgd::core::batched
