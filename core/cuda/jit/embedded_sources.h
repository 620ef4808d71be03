// The text of core/cuda/batched/*, put into the library by cmake/EmbedSources.cmake.
#pragma once

#include "absl/types/span.h"

namespace linalgd::core::batched {

struct EmbeddedSource {
  const char* name;  // As it is included.
  const char* text;
};

absl::Span<const EmbeddedSource> EmbeddedSources();

// SHA-256 of them all, in hexadecimal.
const char* EmbeddedSourcesDigest();

}  // namespace linalgd::core::batched
