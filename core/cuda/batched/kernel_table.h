// Which kernel serves which problem. Nothing means that the vendor's routine does.
#pragma once

#include <cstdint>
#include <optional>

#include "core/cuda/batched/kernel_spec.h"
#include "core/linalg/factors.h"

namespace linalgd::core::batched {

// They read the method, the dtype and the sizes of `factors`, and a solve its order too.
std::optional<KernelSpec> ChooseFactorKernel(const Factors& factors);
std::optional<KernelSpec> ChooseSolveKernel(const Factors& factors, bool transpose, int64_t rhs);
std::optional<KernelSpec> ChooseRcondKernel(const Factors& factors);

}  // namespace linalgd::core::batched
