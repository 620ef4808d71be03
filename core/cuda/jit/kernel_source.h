#pragma once

#include <string>
#include <utility>

namespace linalgd::core {

// A kernel to compile at run time. Equal sources share one compile.
struct KernelSource {
  // Of the one `extern "C"` kernel in `text`.
  std::string name;
  // Made by the server from numbers and tables, never from a client's text. It may include the
  // embedded sources, and nothing else.
  std::string text;
  // What each launch asks for.
  int dynamic_shared_bytes = 0;
  // Whether a * b + c may round once. The same text must always come with the same answer.
  bool contracts = true;
  // Whether each thread calls FollowPreviousKernel before it touches memory, so that the kernel can
  // be launched early.
  bool follows = false;

  bool operator==(const KernelSource&) const = default;
  template <typename State>
  friend State AbslHashValue(State state, const KernelSource& source) {
    return State::combine(std::move(state), source.text);
  }
};

}  // namespace linalgd::core
