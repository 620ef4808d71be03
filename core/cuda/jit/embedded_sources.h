// The headers that a KernelSource may include, put into the library by cmake/EmbedSources.cmake.
#pragma once

#include "absl/types/span.h"

namespace linalgd::core {

struct EmbeddedSource {
  const char* name;  // As it is included.
  const char* text;
};

absl::Span<const EmbeddedSource> EmbeddedSources();

// SHA-256 of them all, in hexadecimal.
const char* EmbeddedSourcesDigest();

}  // namespace linalgd::core
