// A functor for each row of kFunctions, which both back ends compile.
#pragma once

#include "core/ops/functions/arithmetic.h"
#include "core/ops/functions/elementary.h"
#include "core/ops/functions/logic.h"
