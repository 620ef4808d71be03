// Keeps structured bindings such as `auto [name, generation] = entry` valid as a struct grows.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace linalgd {
namespace internal {

// For a struct that has gained members since its first release: pointers to those that it had then.
template <typename Struct>
inline constexpr std::tuple<> kFirstMembers;

template <typename Struct>
inline constexpr size_t kFirstMemberCount = std::tuple_size_v<decltype(kFirstMembers<Struct>)>;

template <typename Struct>
concept HasGrown = !std::is_same_v<decltype(kFirstMembers<Struct>), const std::tuple<>>;

}  // namespace internal

template <size_t kIndex, typename Struct>
  requires internal::HasGrown<std::remove_cvref_t<Struct>>
constexpr auto&& get(Struct&& x) {
  return std::forward<Struct>(x).*
         std::get<kIndex>(internal::kFirstMembers<std::remove_cvref_t<Struct>>);
}

}  // namespace linalgd

// NOLINTBEGIN(bugprone-std-namespace-modification): they apply to our own types alone.
template <linalgd::internal::HasGrown Struct>
struct std::tuple_size<Struct>
    : std::integral_constant<size_t, linalgd::internal::kFirstMemberCount<Struct>> {};

template <size_t kIndex, linalgd::internal::HasGrown Struct>
struct std::tuple_element<kIndex, Struct>
    : std::remove_reference<decltype(linalgd::get<kIndex>(std::declval<Struct&>()))> {};
// NOLINTEND(bugprone-std-namespace-modification)
